//! Calls of remote modules, checked against the copies that `terraform init` has put in `.terraform/modules`.

use serde::Deserialize;

use super::{Checker, Diagnostic};
use crate::reason::reason;
use crate::syntax::Node;
use crate::terraform::reference::Reference;
use crate::terraform::source::{self, Location};
use crate::terraform::{Call, Constraint, Module, Overlay, Range, paths};

const MANIFEST: &str = ".terraform/modules/modules.json";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Installed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    /// The names of the calls from the root down, joined by dots.
    key: String,
    source: String,
    version: Option<String>,
    dir: String,
}

pub(super) fn check_remote_calls(module: Module<'_>) -> Vec<Diagnostic> {
    let mut remote = Vec::new();
    for block in module.blocks("module").filter(|block| !module.is_override(block.document())) {
        if module.attribute(block, "source").and_then(Node::string).is_some_and(|text| !source::is_local(&text)) {
            remote.push(block);
        }
    }
    if remote.is_empty() {
        return Vec::new();
    }
    let copies: Vec<_> = module.transitive_callers().into_iter().flat_map(installed_in).collect();
    let mut found = Vec::new();
    for block in remote {
        if let Some(copy) = copies.iter().find(|copy| copy.is_for(module, block)) {
            found.extend(check_against(module, block, &copy.dir));
        }
    }
    found
}

/// With folders from the top of the repository. The file is Terraform's own, so one that cannot be read is no mistake.
fn installed_in(root: Module<'_>) -> Vec<Installed> {
    let text = root.overlay.repository().text_at(&paths::child(root.path(), MANIFEST));
    let Some(Manifest { modules }) = text.and_then(|text| serde_json::from_str(&text).ok()) else { return Vec::new() };
    modules
        .into_iter()
        .filter_map(|copy| Some(Installed { dir: paths::join(root.path(), &copy.dir)?, ..copy }))
        .collect()
}

impl Installed {
    /// False once the call asks for another source or version than was installed.
    fn is_for<'a>(&self, module: Module<'a>, block: Node<'a>) -> bool {
        let Some(wanted) = module.attribute(block, "source").and_then(Node::string) else { return false };
        let revision = |text| source::revision(text).map(|span| span.of(text));
        let admits = |constraint: Node<'a>| {
            let installed = Range::series(self.version.as_deref()?)?;
            installed.satisfies(&Constraint::parse(&constraint.string()?)?.range())
        };
        self.key.rsplit('.').next() == Some(block.label(0))
            && Location::of(&self.source) == Location::of(&wanted)
            && revision(&self.source) == revision(&wanted)
            && module.attribute(block, "version").is_none_or(|constraint| admits(constraint) == Some(true))
    }
}

fn check_against(caller: Module<'_>, block: Node<'_>, folder: &str) -> Vec<Diagnostic> {
    let copy = caller.overlay.repository().of_unlisted_folder(folder);
    let Some(id) = copy.folder_at(folder) else { return Vec::new() };
    let overlay = Overlay::new(&copy);
    let call = Call { caller, block, callee: overlay.module(id) };
    let mut checker = Checker::new(caller);
    checker.check_arguments(call);
    for used in caller.references(&call.address()).into_iter().filter_map(Reference::exactly) {
        checker.check_output(call, &used);
    }
    if !overlay.take_problems().is_empty() {
        return Vec::new();
    }
    for diagnostic in &mut checker.found {
        diagnostic
            .notes
            .push(reason!("that is the installed copy; if it is out of date, run `terraform init -upgrade`"));
    }
    checker.found
}
