//! Terragrunt's path functions, as `pkg/config/config_helpers.go` defines them.

use super::UNIT_FILE;
use super::config::Config;
use super::terms::Term;
use crate::syntax::{FunctionCall, Node};
use crate::terraform::fuel::Fuel;
use crate::terraform::wording::{self, GAP, TOP, Wording};
use crate::terraform::{FileKind, paths};

fn absolute(path: &str) -> String {
    if path.is_empty() { TOP.to_string() } else { format!("{TOP}/{path}") }
}

impl<'a> Config<'a> {
    pub(super) fn wordings_within(&self, expression: Node<'a>, fuel: &Fuel) -> Vec<Wording<'a>> {
        wording::wordings(expression, &|node| {
            if let Some(paths) = node.as_call().and_then(|call| self.path_function(call, fuel)) {
                return paths.into_iter().map(Wording::computed).collect();
            }
            let mut found = Vec::new();
            for term in self.resolve_within(node, fuel) {
                match term {
                    Term::Code(code, config) if code != node => found.extend(config.wordings_within(code, fuel)),
                    _ => found.push(Wording::unknown()),
                }
            }
            found
        })
    }

    fn path_function(&self, call: FunctionCall<'a>, fuel: &Fuel) -> Option<Vec<String>> {
        fuel.spend()?;
        let own = &self.place.folder;
        let path = match call.name {
            "get_terragrunt_dir" => absolute(own),
            "get_original_terragrunt_dir" => absolute(&self.place.original),
            "get_repo_root" => absolute(""),
            "get_path_to_repo_root" => paths::relative(own, ""),
            "get_path_from_repo_root" => paths::relative("", own),
            "get_parent_terragrunt_dir" => absolute(&self.include_folder(call, fuel)?),
            "path_relative_to_include" => paths::relative(&self.include_folder(call, fuel)?, own),
            "path_relative_from_include" => paths::relative(own, &self.include_folder(call, fuel)?),
            "find_in_parent_folders" => return self.find_in_parent_folders(call, fuel),
            _ => return None,
        };
        Some(vec![path])
    }

    /// In an included file, its own folder. In the main file, that of its only include, or of the one that is named.
    fn include_folder(&self, call: FunctionCall<'a>, fuel: &Fuel) -> Option<String> {
        if self.is_included() {
            return Some(paths::parent(self.document.path()).to_owned());
        }
        let includes: Vec<_> = self.include_blocks().collect();
        let include = match includes[..] {
            [] => return Some(self.place.folder.clone()),
            [only] => only,
            _ => {
                let label = call.argument(0)?.string()?;
                includes.into_iter().find(|include| include.label(0) == label)?
            }
        };
        Some(paths::parent(self.included(include, fuel).first()?.document.path()).to_owned())
    }

    /// The search starts in the folder above the unit's, and finds folders as well as files.
    fn find_in_parent_folders(&self, call: FunctionCall<'a>, fuel: &Fuel) -> Option<Vec<String>> {
        let repository = self.overlay.repository();
        let exists = |path: &String| {
            if path.contains(GAP) {
                [FileKind::Terragrunt, FileKind::Variables]
                    .iter()
                    .any(|kind| !repository.files_fitting(path, *kind).is_empty())
            } else {
                path == ".git"
                    || repository.has_folder(path)
                    || repository.listed_at(path).is_some()
                    || repository.text_at(path).is_some()
            }
        };
        let names = match call.argument(0) {
            Some(name) => self.wordings_within(name, fuel),
            None => vec![Wording::computed(UNIT_FILE)],
        };
        let mut found = Vec::new();
        for name in names.iter().map(Wording::text) {
            let mut candidates =
                paths::ancestors(&self.place.folder).skip(1).filter_map(|above| paths::join(above, &name));
            match (candidates.find(exists), call.argument(1)) {
                (Some(path), _) => found.push(absolute(&path)),
                (None, Some(fallback)) => found.extend(self.wordings_within(fallback, fuel).iter().map(Wording::text)),
                // It is above the repository, or each user makes it for themselves.
                (None, None) => found.push(format!("/{name}")),
            }
        }
        Some(found)
    }
}
