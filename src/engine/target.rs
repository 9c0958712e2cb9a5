//! Settles the one module that a parameter such as `address` is about.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::codemod::{Call, ParamType};
use crate::finding::Failure;
use crate::pattern::Value;
use crate::reason::listed;
use crate::terraform::{
    Address, AddressKind, FileKind, FolderId, Instance, Module, Overlay, Repository, paths, selection,
};
use crate::text;

/// Suggestions come from at most this many modules, so that a mistake is reported quickly.
const MAX_SEARCHED: usize = 200;
pub(super) const NOT_DECLARED: &str = "is not declared here";

/// For `module.app.aws_instance.web`, the anchor is the module that has `module "app"`, and the module is its callee.
#[derive(Clone)]
pub(super) struct TargetModule {
    /// The module that the user's addresses start at.
    pub anchor: FolderId,
    pub module: FolderId,
    pub address: Option<TargetAddress>,
    /// The folder that a parameter names, which need not exist yet.
    pub destination: Option<String>,
}

#[derive(Clone)]
pub(super) struct TargetAddress {
    pub parameter: String,
    /// What the parameter's hole holds in that module.
    pub within_module: Value<'static>,
}

impl TargetModule {
    /// A module that is its own anchor.
    fn of(module: FolderId) -> Self {
        Self { anchor: module, module, address: None, destination: None }
    }
}

/// `None` if no parameter names a module.
pub(super) fn find(
    repository: &Repository,
    call: &Call,
    folders: &BTreeSet<FolderId>,
) -> Result<Option<TargetModule>, Failure> {
    let modules = || folders.iter().copied().filter(|id| repository.folder(*id).is_module).collect::<Vec<_>>();
    for (param, (name, argument)) in call.codemod.params.iter().zip(&call.arguments) {
        let value = argument.value();
        let mut subject = value.text().unwrap_or(name);
        let found = match param.kind {
            _ if matches!(value, Value::Null) => continue,
            ParamType::Address | ParamType::Instance => declaring(repository, &modules(), name, subject)?,
            ParamType::Addresses => {
                let paths: Vec<_> = value.elements().iter().filter_map(Value::text).collect();
                subject = paths.first().copied().unwrap_or(subject);
                declaring_all(repository, &modules(), name, &paths)?
            }
            ParamType::Input => calling(repository, &modules(), subject)?,
            ParamType::Selection => return selecting(repository, call, &value, folders).map(Some),
            ParamType::ExistingFolder => return holding(repository, subject).map(Some),
            ParamType::WorkspaceVariables => roots(repository, &modules()),
            ParamType::Plan => planned_roots(repository, &modules(), name, &value)?,
            _ => continue,
        };
        let problem = match &found[..] {
            [only] => return Ok(Some(only.clone())),
            [] if param.kind != ParamType::WorkspaceVariables => {
                subject = Instance::block_of(subject);
                format!("{NOT_DECLARED}{}", hint(repository, &modules(), subject))
            }
            [] => "is for a root module, and there is none here; give a root's folder as the path".to_owned(),
            several if let Some(top) = at_top(repository, several, folders) => return Ok(Some(top.clone())),
            several => format!("fits several modules; give one of these as the path: {}", anchors(repository, several)),
        };
        return Err(Failure::General(format!("`{subject}` {problem}")));
    }
    Ok(None)
}

/// The module that the user is in, once each of `patterns` is seen to match something there.
fn selecting(
    repository: &Repository,
    call: &Call,
    patterns: &Value<'_>,
    folders: &BTreeSet<FolderId>,
) -> Result<TargetModule, Failure> {
    let modules = folders.iter().filter(|id| repository.folder(**id).is_module);
    let modules: Vec<_> = modules.map(|&id| TargetModule::of(id)).collect();
    let mut target = match (&modules[..], at_top(repository, &modules, folders)) {
        ([only], _) | (_, Some(only)) => only.clone(),
        _ => return Err(Failure::General("this folder is no module; name the one that has the blocks".to_owned())),
    };
    let overlay = Overlay::new(repository);
    let module = overlay.module(target.module);
    for pattern in patterns.elements().iter().filter_map(Value::text) {
        let is_matched = !selection::select(module, pattern).items.is_empty();
        if let Some(problem) = overlay.take_problems().pop_first() {
            return Err(problem.into());
        }
        if !is_matched {
            let hint = hint(repository, &[module.id], pattern);
            return Err(Failure::General(format!("`{}` {NOT_DECLARED}{hint}", text::escape_controls(pattern))));
        }
    }
    for (param, (_, argument)) in call.codemod.params.iter().zip(&call.arguments) {
        if let (ParamType::Folder, Some(path)) = (param.kind, argument.value().text()) {
            let outside = || Failure::General(format!("`{path}` is outside the repository"));
            target.destination = Some(paths::join(module.path(), path).ok_or_else(outside)?);
        }
    }
    Ok(target)
}

/// The first folder with a Terraform file at or below `path`, which is from where the user is.
fn holding(repository: &Repository, path: &str) -> Result<TargetModule, Failure> {
    let folder = repository.path_from_user(path);
    let folder = folder.ok_or_else(|| Failure::General(format!("`{path}` is outside the repository")))?;
    let mut inside = repository.folder_at(&folder).into_iter().chain(repository.folders_below(&folder));
    let has_code = |id: &FolderId| {
        repository.folder(*id).members.iter().any(|(_, file)| repository.file(*file).kind != FileKind::Lock)
    };
    match inside.find(has_code) {
        Some(id) => Ok(TargetModule::of(id)),
        None => Err(Failure::General(format!("`{path}` {NOT_DECLARED}, and is no folder with Terraform files"))),
    }
}

/// The one whose anchor is the very folder that the user gave. As in Terraform, an address starts there.
fn at_top<'t>(
    repository: &Repository,
    targets: &'t [TargetModule],
    folders: &BTreeSet<FolderId>,
) -> Option<&'t TargetModule> {
    let path = |id: &FolderId| repository.folder(*id).path.as_str();
    targets.iter().find(|target| folders.iter().all(|folder| paths::is_within(path(folder), path(&target.anchor))))
}

fn roots(repository: &Repository, modules: &[FolderId]) -> Vec<TargetModule> {
    let overlay = Overlay::new(repository);
    let roots = modules.iter().filter(|id| modules.len() == 1 || overlay.module(**id).is_applied());
    roots.map(|&id| TargetModule::of(id)).collect()
}

/// The roots that declare every block which a plan creates or keeps.
fn planned_roots(
    repository: &Repository,
    modules: &[FolderId],
    parameter: &str,
    plan: &Value<'_>,
) -> Result<Vec<TargetModule>, Failure> {
    let declared = plan.field("declared").into_iter().flat_map(Value::elements);
    let declared: Vec<_> = declared.filter_map(|block| Address::parse(block.text()?)).collect();
    let overlay = Overlay::new(repository);
    let mut fitting = Vec::new();
    let mut closest: Option<(Module<'_>, Vec<&Address>)> = None;
    for root in roots(repository, modules) {
        let module = overlay.module(root.module);
        let missing: Vec<_> = declared.iter().filter(|block| module.declaration(block).is_none()).collect();
        if missing.is_empty() {
            fitting.push(root);
        } else if closest.as_ref().is_none_or(|(_, fewest)| missing.len() < fewest.len()) {
            closest = Some((module, missing));
        }
    }
    let Some((module, missing)) = closest.filter(|_| fitting.is_empty()) else { return Ok(fitting) };
    Err(overlay.take_problems().pop_first().map(Failure::from).unwrap_or_else(|| {
        Failure::General(format!(
            "`{parameter}` is of another root, or older than the code: it has `{}`, which {} does not declare",
            missing.first().map(ToString::to_string).unwrap_or_default(),
            module.described()
        ))
    }))
}

/// The modules from which the address `path` leads to a declaration.
fn declaring(
    repository: &Repository,
    modules: &[FolderId],
    parameter: &str,
    path: &str,
) -> Result<Vec<TargetModule>, Failure> {
    let try_module = |id: &FolderId| {
        let overlay = Overlay::new(repository);
        let target = locate(overlay.module(*id), parameter, path);
        match overlay.take_problems().pop_first() {
            Some(problem) => Some(Err(Failure::from(problem))),
            None => target.map(Ok),
        }
    };
    let results: Vec<_> = modules.par_iter().filter_map(try_module).collect();
    results.into_iter().collect()
}

/// The modules from which all the addresses lead to declarations of one module.
fn declaring_all(
    repository: &Repository,
    modules: &[FolderId],
    parameter: &str,
    paths: &[&str],
) -> Result<Vec<TargetModule>, Failure> {
    let mut each = Vec::new();
    for path in paths {
        let found = declaring(repository, modules, parameter, path)?;
        if found.is_empty() {
            return Err(Failure::General(format!("`{path}` {NOT_DECLARED}{}", hint(repository, modules, path))));
        }
        each.push(found);
    }
    let mut targets = Vec::new();
    for first in each.first().into_iter().flatten() {
        let within_module = |found: &Vec<TargetModule>| {
            let same = found.iter().find(|other| other.anchor == first.anchor && other.module == first.module)?;
            Some(same.address.clone()?.within_module)
        };
        if let Some(list) = each.iter().map(within_module).collect() {
            let address = TargetAddress { parameter: parameter.to_owned(), within_module: Value::List(list) };
            targets.push(TargetModule { address: Some(address), ..first.clone() });
        }
    }
    if targets.is_empty() {
        return Err(Failure::General(format!(
            "the `{parameter}` are not all in one module; give only those of one module"
        )));
    }
    Ok(targets)
}

/// The modules from which `path` leads to an input of a call.
fn calling(repository: &Repository, modules: &[FolderId], path: &str) -> Result<Vec<TargetModule>, Failure> {
    let first_call = path.split('.').take(2).collect::<Vec<_>>().join(".");
    let overlay = Overlay::new(repository);
    let mut targets = Vec::new();
    for TargetModule { anchor, .. } in declaring(repository, modules, "", &first_call)? {
        if overlay.module(anchor).input(path).is_some() {
            targets.push(TargetModule::of(anchor));
        }
    }
    if let Some(problem) = overlay.take_problems().pop_first() {
        return Err(problem.into());
    }
    Ok(targets)
}

fn locate(anchor: Module<'_>, parameter: &str, path: &str) -> Option<TargetModule> {
    let (path, key) = path.split_at(Instance::block_of(path).len());
    if !may_have_word(anchor, path.split('.').nth(1).unwrap_or(path)) {
        return None;
    }
    let (module, mut address) = anchor.resolve(path)?;
    if address.kind == AddressKind::Resource && module.locate(&address).is_none() {
        // An alias is written like a resource.
        address.kind = AddressKind::Provider;
    }
    module.locate(&address)?;
    let address =
        TargetAddress { parameter: parameter.to_owned(), within_module: Value::Name(format!("{address}{key}")) };
    Some(TargetModule { anchor: anchor.id, module: module.id, address: Some(address), destination: None })
}

/// Searches without keeping the texts, since nearly all modules lack the word.
fn may_have_word(module: Module<'_>, word: &str) -> bool {
    let repository = module.overlay.repository();
    module.files(FileKind::Configuration).any(|(_, file)| match repository.read(file) {
        Ok(bytes) => {
            memchr::memmem::find(&bytes, word.as_bytes()).is_some() || repository.file(file).may_hide_words(&bytes)
        }
        Err(_) => true,
    })
}

fn anchors(repository: &Repository, targets: &[TargetModule]) -> String {
    let overlay = Overlay::new(repository);
    let folder =
        |target: &TargetModule| text::escape_controls(&overlay.module(target.anchor).as_argument()).into_owned();
    listed(targets.iter().map(folder))
}

/// Where else the address is declared, and what it may be a misspelling of.
fn hint(repository: &Repository, modules: &[FolderId], path: &str) -> String {
    let everywhere: Vec<_> = repository.folder_at("").into_iter().chain(repository.folders_below("")).collect();
    let elsewhere = declaring(repository, &everywhere, "", path).unwrap_or_default();
    let mut hint = String::new();
    if !elsewhere.is_empty() {
        hint = format!("; to mean another module's, give its folder: {}", anchors(repository, &elsewhere));
    }

    let overlay = Overlay::new(repository);
    let mut known = Vec::new();
    for module in modules.iter().take(MAX_SEARCHED).map(|id| overlay.module(*id)) {
        known.extend(module.declared().map(|(address, _)| address.to_string()));
        if path.starts_with("module.") {
            for call in module.calls() {
                known.extend(call.callee.declared().map(|(address, _)| format!("module.{}.{address}", call.name())));
            }
        }
    }
    hint + &text::suggestion(path, known)
}
