//! What a unit takes from where it is, and would lose if its folder were moved.

use super::UNIT_FILE;
use super::config::Config;
use super::unit::Unit;
use crate::syntax::{FunctionCall, Node};
use crate::terraform::paths::{self, FolderMove};
use crate::terraform::wording::{self, GAP, Wording};
use crate::terraform::written_paths::PathUse;

impl<'a> Unit<'a> {
    /// The folder that Terragrunt copies to run the module: what its source has before `//`, or else all of it.
    pub fn copied_folder(&self) -> Option<String> {
        let entry = self.setting(&["terraform", "source"])?;
        let source = entry.config.wordings(entry.key.value()?).first()?.text();
        let folder = source.split_once("//").map_or(source.as_str(), |(package, _)| package);
        wording::path_from(self.path(), folder).filter(|folder| !folder.contains(GAP))
    }

    /// The calls whose text changes with a move, and is used as a name, such as a state's key.
    pub fn names_from_place(&self, moved: &FolderMove) -> Vec<Node<'a>> {
        let mut found = Vec::new();
        for config in self.all_configs() {
            let is_moved_too = moved.takes(config.document.path());
            for call in config.document.root().descendants().filter_map(Node::as_call) {
                let is_taken_apart = call.node.ancestors().any(|outer| {
                    matches!(
                        outer.function(),
                        Some("basename" | "split" | "regex" | "regexall" | "replace" | "trimprefix")
                    )
                });
                let is_in_input = call.node.top().name() == "inputs";
                let changes = match call.name {
                    "path_relative_to_include" => !is_moved_too,
                    "get_path_from_repo_root" => true,
                    "get_terragrunt_dir" | "get_original_terragrunt_dir" => {
                        (is_taken_apart || is_in_input)
                            && (moved.takes(config.folder()) || call.name.contains("original"))
                    }
                    _ => false,
                };
                if changes && self.folder.path_use(call.node) != PathUse::Read {
                    found.push(call.node);
                }
            }
        }
        found
    }

    /// A call of `find_in_parent_folders` that would find something else after a move, or nothing.
    pub fn lost_search(&self, moved: &FolderMove) -> Option<Node<'a>> {
        for config in self.all_configs() {
            let mut calls = config.document.root().descendants().filter_map(Node::as_call);
            let lost = calls.find(|call| call.name == "find_in_parent_folders" && !config.finds_the_same(*call, moved));
            if let Some(call) = lost {
                return Some(call.node);
            }
        }
        None
    }
}

impl<'a> Config<'a> {
    fn finds_the_same(&self, call: FunctionCall<'a>, moved: &FolderMove) -> bool {
        let repository = self.overlay.repository();
        let exists = |path: &str| repository.has_folder(path) || repository.text_at(path).is_some();
        let names = call.argument(0).map_or_else(|| vec![Wording::computed(UNIT_FILE)], |name| self.wordings(name));
        names.iter().map(Wording::text).all(|name| {
            let candidates = |folder: &str| {
                paths::ancestors(folder).skip(1).filter_map(|above| paths::join(above, &name)).collect::<Vec<_>>()
            };
            let before = candidates(self.folder()).into_iter().find(|path| exists(path));
            let mut after = candidates(&moved.after(self.folder())).into_iter();
            before.map(|path| moved.after(&path))
                == after.find(|path| !moved.takes(path) && exists(&moved.reversed().after(path)))
        })
    }
}
