//! Moves a folder, and respells every path that leads into it or out of it.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::reason::{Refusal, reason};
use crate::syntax::Node;
use crate::terraform::paths::{self, FolderMove};
use crate::terraform::wording::{self, GAP};
use crate::terraform::written_paths::{PathUse, WrittenPath};
use crate::terraform::{FileId, FileKind, Module, Repository};
use crate::verbs::FixBuilder;
use crate::verbs::builder::Edits;

const KINDS: [FileKind; 5] =
    [FileKind::Configuration, FileKind::Terragrunt, FileKind::Stack, FileKind::Test, FileKind::Variables];

pub(super) fn first_code(folder: Module<'_>) -> Option<Node<'_>> {
    let file = KINDS.into_iter().flat_map(|kind| folder.files(kind)).find_map(|(_, id)| folder.overlay.document(id))?;
    Some(file.root().child(0).unwrap_or(file.root()))
}

pub(super) fn move_folder(fix: &mut FixBuilder<'_>, from: &str, to: &str) -> Result<(), Refusal> {
    let overlay = fix.overlay;
    let repository = overlay.repository();
    let inside = |path: &str| match repository.path_from_user(path) {
        Some(inner) if repository.is_behind_link(&inner) => {
            Err(reason!("{path} is behind a symbolic link; give its real path"))
        }
        Some(inner) if !inner.is_empty() && !inner.split('/').any(|name| name == ".git") => Ok(inner),
        _ => Err(reason!("{path} is not a folder inside the repository")),
    };
    let moved = FolderMove { from: inside(from)?, to: inside(to)? };
    if moved.takes(&moved.to) {
        return Err("a folder cannot be moved into itself".into());
    }
    let mut edits = Edits::default();
    let mut concerned = BTreeSet::new();
    for id in files_concerned(repository, &moved) {
        let Some(document) = overlay.document(id) else { continue };
        let mut spellings = BTreeSet::new();
        // A linked file is read once in each folder that has it.
        for folder in repository.file(id).folders.iter().map(|folder| overlay.module(*folder)) {
            fix.cover(folder);
            concerned.insert(folder.nearest_module().unwrap_or(folder).id);
            if !moved.takes(folder.path()) {
                for search in
                    [&moved.from, &moved.to].into_iter().flat_map(|end| folder.searches_reaching(document.root(), end))
                {
                    fix.assume(reason!("the search at ", search, " may find other files"));
                }
            }
            for path in folder.written_paths(document.root()) {
                let new = respelled(fix, &moved, &path)?;
                if spellings.iter().any(|(span, other)| *span == path.span && *other != new) {
                    return Err(serves_several(path.node));
                }
                edits.retype(document, path.span, &new);
                spellings.insert((path.span, new));
            }
        }
    }
    for module in concerned.into_iter().map(|id| overlay.module(id)) {
        check_pieces(fix, &moved, module);
    }
    let folders = repository.folder_at(&moved.from).into_iter().chain(repository.folders_below(&moved.from));
    for folder in folders.map(|id| overlay.module(id)) {
        check_units(fix, &moved, folder)?;
        if folder.is_module() {
            check_module(fix, &moved, folder);
        }
    }
    fix.apply(edits)?;
    fix.note(format!("tfmod cannot see what names {} in other repositories, in CI or in scripts", moved.from));
    fix.note("run `terraform init` again in each root");
    fix.effects.folder_move = Some(moved);
    Ok(())
}

/// Those in the folder, those that have its name, search for files or compute a way to it, and Terragrunt's.
fn files_concerned(repository: &Repository, moved: &FolderMove) -> Vec<FileId> {
    let mut signs = vec![paths::name(&moved.from).to_owned(), "fileset".to_owned(), "../${".to_owned()];
    let outer_names = paths::ancestors(paths::parent(&moved.from)).map(paths::name);
    signs.extend(outer_names.filter(|name| !name.is_empty()).map(|name| format!("{name}/${{")));
    let is_concerned = |id: &FileId| {
        let file = repository.file(*id);
        let mut folders = file.folders.iter().map(|folder| repository.folder(*folder).path.as_str());
        let is_above = folders.clone().any(|folder| paths::is_within(&moved.from, folder));
        let has_sign = || {
            let bytes = repository.read(*id).unwrap_or_default();
            let has = |sign: &str| memchr::memmem::find(&bytes, sign.as_bytes()).is_some();
            signs.iter().any(|sign| has(sign)) || (is_above && has("}/"))
        };
        let is_inside = folders.any(|folder| moved.takes(folder));
        KINDS.contains(&file.kind) && (is_inside || file.kind == FileKind::Terragrunt || has_sign())
    };
    repository.file_ids().collect::<Vec<_>>().into_par_iter().filter(is_concerned).collect()
}

fn serves_several(node: Node<'_>) -> Refusal {
    reason!(
        "the path at ",
        node,
        " starts in several folders, and no one spelling would suit them all; move the folder by hand"
    )
}

/// The text that a path must have after the move.
fn respelled<'a>(fix: &mut FixBuilder<'a>, moved: &FolderMove, path: &WrittenPath<'a>) -> Result<String, Refusal> {
    let old = path.span.of(path.node.document().text());
    let spellings: BTreeSet<_> = path.bases.iter().map(|base| spelling(moved, base, old, path)).collect();
    let new = spellings.first().filter(|_| spellings.len() == 1).ok_or_else(|| serves_several(path.node))?;
    if new != old && path.path_use == PathUse::Stored {
        fix.assume(reason!("what stores the path at ", path.node, " may change with it in the plan"));
    }
    let starts_inside = path.bases.iter().filter_map(|base| paths::join(base, old)).all(|start| moved.takes(&start));
    let below = paths::child(&moved.from, &GAP.to_string());
    // A gap may be anything, so there must be some sign that it is the folder.
    let has_sign = |end: &str| match end.split_once(GAP) {
        _ if path.path_use == PathUse::Source || end.contains(paths::name(&moved.from)) => true,
        Some((_, rest)) if rest.starts_with('/') && !rest.contains(GAP) => {
            fix.overlay.repository().has(&format!("{}{rest}", moved.from))
        }
        Some((start, _)) => !start.is_empty() && !paths::cleaned(old).is_empty(),
        None => false,
    };
    let may_lead_in =
        |end: &String| has_sign(end) && (wording::may_be_equal(end, &moved.from) || wording::may_be_equal(end, &below));
    if !starts_inside && path.ends.iter().any(may_lead_in) {
        fix.assume(reason!("you correct the computed path at ", path.node, ", where it leads into ", moved.from));
    }
    Ok(new.clone())
}

/// A piece of a path may climb out of the folder, or name it.
fn check_pieces<'a>(fix: &mut FixBuilder<'a>, moved: &FolderMove, module: Module<'a>) {
    let repository = module.overlay.repository();
    let mut bases: BTreeSet<_> = module.roots().iter().map(|root| root.path()).collect();
    bases.insert(module.path());
    // The pieces may be joined, as in `join("/", [path.module, "..", ".."])`.
    let mut way_up = String::new();
    for piece in module.path_pieces() {
        let text = piece.as_name();
        let mut climbs_elsewhere = false;
        for _ in text.split('/').filter(|name| *name == "..") {
            way_up.push_str("../");
            climbs_elsewhere |= bases.iter().any(|base| moved.respelled(base, &way_up).is_some());
        }
        let leads_in = |base: &&str| {
            !moved.takes(base) && paths::join(base, text).is_some_and(|end| moved.takes(&end) && repository.has(&end))
        };
        let is_way_in = text.contains('/') && bases.iter().any(leads_in);

        // The folder's name may be chance, so the rest of the path must be able to reach the folder's parent.
        let has_name = !moved.takes(module.path()) && text.split('/').any(|name| name == paths::name(&moved.from));
        let follows_way_up = !way_up.is_empty();
        let is_beside = bases.contains(paths::parent(&moved.from));
        let is_one_step = !text.contains('/') && (is_beside || module.path_use(piece) == PathUse::Piece);

        if climbs_elsewhere || is_way_in || (has_name && (follows_way_up || is_one_step)) {
            fix.assume(reason!("you correct the path that is made with the text at ", piece));
        }
    }
}

fn spelling(moved: &FolderMove, base: &str, old: &str, path: &WrittenPath<'_>) -> String {
    let is_for_terragrunt = FileKind::of_document(path.node.document()) == FileKind::Terragrunt;
    if let Some((package, inner)) = old.split_once("//")
        && is_for_terragrunt
        && path.path_use == PathUse::Source
        && let Some(old_package) = paths::join(base, package)
        && let Some(old_module) = paths::join(&old_package, inner)
    {
        // Terragrunt copies what is before `//`, which must still hold the module.
        let module = moved.after(&old_module);
        let wanted = moved.after(&old_package);
        let new_package = paths::ancestors(&wanted).find(|above| paths::is_within(&module, above)).unwrap_or_default();
        if moved.respelled(base, old).is_none() && moved.respelled(base, package).is_none() && new_package == wanted {
            return old.to_owned();
        }
        let way = like(package, &paths::relative(&moved.after(base), new_package), path);
        let end = if inner.ends_with('/') { "/" } else { "" };
        return format!("{}//{}{end}", way.trim_end_matches('/'), paths::relative(new_package, &module));
    }
    moved.respelled(base, old).map_or_else(|| old.to_owned(), |way| like(old, &way, path))
}

/// A way in the style of the old one.
fn like(old: &str, way: &str, path: &WrittenPath<'_>) -> String {
    let new = match way {
        "." if path.follows_base => String::new(),
        _ if path.follows_base => format!("/{way}"),
        _ if old.starts_with('.') => paths::as_source(way),
        _ => way.to_owned(),
    };
    let is_open = old.ends_with('/') || (old.is_empty() && !path.follows_base);
    if is_open && !new.ends_with('/') { format!("{new}/") } else { new }
}

fn check_units<'a>(fix: &mut FixBuilder<'a>, moved: &FolderMove, folder: Module<'a>) -> Result<(), Refusal> {
    let files = folder.files(FileKind::Terragrunt).flat_map(|(_, id)| folder.units_reading_file(id));
    for unit in files.filter(|unit| unit.folder == folder) {
        if let Some(search) = unit.lost_search(moved) {
            return Err(reason!(
                "the search at ",
                search,
                " would find another file, or none, for ",
                folder.shown(),
                "; write the path out there first"
            ));
        }
        for call in unit.names_from_place(moved) {
            fix.assume(reason!("you move the state, and whatever else is named after the unit's path at ", call));
        }
    }
    Ok(())
}

fn check_module<'a>(fix: &mut FixBuilder<'a>, moved: &FolderMove, module: Module<'a>) {
    fix.assume_no_other_caller(module);
    if module.has_backend() && module.units().is_empty() && !module.shows_its_state() {
        fix.assume(reason!("the key that ", module.described(), " gets for its state does not depend on its path"));
    }
    if module.is_applied() {
        for place in module.transitive_callees().into_iter().flat_map(Module::stored_places) {
            fix.assume(reason!("what stores the absolute path at ", place, " may change with it in the plan"));
        }
    }
    for root in module.roots() {
        let modules = root.transitive_callees();
        let way = |from: &str, to: &str| paths::relative(from, to);
        let is_elsewhere = |inner: &&Module<'a>| {
            way(root.path(), inner.path()) != way(&moved.after(root.path()), &moved.after(inner.path()))
        };
        for place in modules.iter().filter(is_elsewhere).flat_map(|inner| inner.stored_folders()) {
            fix.assume(reason!("what stores `path.module` at ", place, " may change with it"));
        }
        for unit in root.units() {
            let Some(copied) = unit.copied_folder() else { continue };
            let is_lost = |inner: &&Module<'a>| {
                paths::is_within(inner.path(), &copied)
                    && !paths::is_within(&moved.after(inner.path()), &moved.after(&copied))
            };
            // The unit's own module is kept in sight by its new source.
            if let Some(lost) = modules.iter().skip(1).find(is_lost)
                && !is_lost(&&root)
            {
                fix.assume(reason!(
                    "you let the source of the unit ",
                    unit.folder.shown(),
                    " take in ",
                    moved.after(lost.path())
                ));
            }
        }
    }
}
