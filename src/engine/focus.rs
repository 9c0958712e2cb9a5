//! Settles the one module that a parameter such as `address` is about.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::ledger::failure;
use crate::codemod::{Call, ParamType};
use crate::finding::Failure;
use crate::terraform::{Address, Category, FolderId, Module, Repository, Role, View, paths};
use crate::text;

/// Suggestions come from at most this many modules, so that a mistake is reported quickly.
const MAX_SEARCHED: usize = 200;

#[derive(Clone)]
pub(super) struct Focus {
    /// The module that the user's addresses start at.
    pub anchor: FolderId,
    pub module: FolderId,
    /// A parameter, and its address within `module`.
    pub address: Option<(String, String)>,
}

pub(super) fn focus(
    repository: &Repository,
    call: &Call,
    folders: &BTreeSet<FolderId>,
) -> Result<Option<Focus>, Failure> {
    let modules = || folders.iter().copied().filter(|id| repository.folder(*id).is_module).collect::<Vec<_>>();
    for (param, (name, argument)) in call.codemod.params.iter().zip(&call.arguments) {
        let value = argument.value();
        let found = match (param.kind, value.text()) {
            (ParamType::Address, Some(address)) => declaring(repository, &modules(), name, address)?,
            (ParamType::WorkspaceVariables, _) if !matches!(value, crate::pattern::Value::Null) => {
                let (view, modules) = (View::new(repository), modules());
                let roots = modules.iter().copied().filter(|id| modules.len() == 1 || view.module(*id).is_applied());
                roots.map(|id| Focus { anchor: id, module: id, address: None }).collect()
            }
            _ => continue,
        };
        let subject = value.text().unwrap_or(name);
        let places: Vec<_> = found.iter().map(|focus| paths::shown(&repository.folder(focus.anchor).path)).collect();
        return match &found[..] {
            [only] => Ok(Some(only.clone())),
            [] if param.kind == ParamType::Address => Err(Failure::General(format!(
                "`{subject}` is not declared here{}",
                hint(repository, &modules(), subject)
            ))),
            [] => Err(Failure::General(format!("`{subject}` is for a root module, and there is none here"))),
            _ => Err(Failure::General(format!(
                "`{subject}` fits several modules; give one of these as the path: {}",
                places.join(", ")
            ))),
        };
    }
    Ok(None)
}

fn locate<'a>(anchor: Module<'a>, path: &str) -> Option<(Module<'a>, Address)> {
    let (module, address) = anchor.resolve(path)?;
    // An alias is written like a resource.
    let alias = Some(Address { category: Category::Provider, ..address.clone() })
        .filter(|_| address.category == Category::Resource);
    std::iter::once(address)
        .chain(alias)
        .find(|address| module.locate(address).is_some())
        .map(|address| (module, address))
}

fn declaring(repository: &Repository, modules: &[FolderId], param: &str, path: &str) -> Result<Vec<Focus>, Failure> {
    let word = path.split('.').nth(1).unwrap_or(path);
    let try_module = |id: &FolderId| {
        let view = View::new(repository);
        let mut files = view.module(*id).files(Role::Configuration);
        let has_word = files.any(|(_, file)| {
            repository.read(file).map_or(true, |bytes| {
                memchr::memmem::find(&bytes, word.as_bytes()).is_some() || repository.file(file).may_hide_words(&bytes)
            })
        });
        let found = has_word.then(|| locate(view.module(*id), path)).flatten();
        let focus = found.map(|(module, address)| Focus {
            anchor: *id,
            module: module.id,
            address: Some((param.to_owned(), address.to_string())),
        });
        view.take_problems().pop_first().map(|problem| Err(failure(problem))).or(focus.map(Ok))
    };
    modules.par_iter().filter_map(try_module).collect::<Vec<_>>().into_iter().collect()
}

fn hint(repository: &Repository, modules: &[FolderId], path: &str) -> String {
    let everywhere: Vec<_> = repository.folder_at("").into_iter().chain(repository.folders_below("")).collect();
    let elsewhere = declaring(repository, &everywhere, "", path).unwrap_or_default();
    let places: Vec<_> =
        elsewhere.iter().take(5).map(|focus| paths::shown(&repository.folder(focus.anchor).path)).collect();
    let places = if places.is_empty() {
        String::new()
    } else {
        format!("; to mean another module's, give its folder: {}", places.join(", "))
    };
    let view = View::new(repository);
    let spelled = |module: Module<'_>, prefix: &str| {
        module.declared().map(|(address, _)| format!("{prefix}{address}")).collect::<Vec<_>>()
    };
    let known = modules.iter().take(MAX_SEARCHED).map(|id| view.module(*id)).flat_map(|module| {
        let inner = module
            .calls()
            .into_iter()
            .filter(|_| path.starts_with("module."))
            .flat_map(|call| spelled(call.callee, &format!("module.{}.", call.name())));
        spelled(module, "").into_iter().chain(inner).collect::<Vec<_>>()
    });
    places + &text::suggestion(path, known)
}
