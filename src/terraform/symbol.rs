//! Which declaration a place in a file names. It is [`usages`] read backwards, so the two cannot disagree.

use super::reference::Reference;
use super::{Address, AddressKind, FileId, FileKind, Module, Overlay, paths, usages};
use crate::syntax::Node;
use crate::text::{Span, is_whole_word};

pub(crate) struct Symbol<'a> {
    /// Where it is declared.
    pub module: Module<'a>,
    pub address: Address,
    /// The declaration or the use that was pointed at.
    pub mention: Node<'a>,
}

impl<'a> Symbol<'a> {
    pub fn at(overlay: &'a Overlay<'a>, file: FileId, offset: usize) -> Option<Self> {
        let repository = overlay.repository();
        let document = overlay.document(file)?;
        let folder = overlay.module(*repository.file(file).folders.first()?);
        let is_code = repository.file(file).kind == FileKind::Configuration;
        let around = document.items_touching(&[Span::at(offset)]).into_iter().flat_map(Node::descendants);
        let around: Vec<_> = around.filter(|node| touches(node.span(), offset)).collect();
        if is_code && let Some(own) = around.iter().rev().find_map(|node| Self::of_own(folder, *node, offset)) {
            return Some(own);
        }
        let name = word_at(document.text(), offset)?;
        let mut near = vec![folder];
        near.extend(folder.transitive_callees());
        near.extend(folder.modules_served());
        near.extend(
            paths::ancestors(folder.path()).filter_map(|path| repository.folder_at(path)).map(|id| overlay.module(id)),
        );
        let is_here =
            |node: &Node<'a>| node.document().path() == document.path() && touches(name_span(*node, name), offset);
        let used_here = |module: Module<'a>, address: Address| {
            let mention = usages(module, &address).seen(drop).into_iter().map(|usage| usage.node).find(is_here)?;
            Some(Self { module, address, mention })
        };
        let declared_in = |module: Module<'a>| {
            let named = module.mentions([name]).then(|| module.declared()).into_iter().flatten();
            named.filter(|(address, _)| address.name == name).find_map(|(address, _)| used_here(module, address))
        };
        // A remote state or a Terragrunt dependency may lead to any module, which takes a search of them all.
        let may_be_far = !is_code || around.iter().any(|node| node.kind().is_step() && node.text().contains("outputs"));
        let far = repository.module_folders().filter(|_| may_be_far).map(|id| overlay.module(id));
        near.into_iter().chain(far).find_map(declared_in)
    }

    /// A declaration's own name, or any part of a reference to it.
    fn of_own(module: Module<'a>, node: Node<'a>, offset: usize) -> Option<Self> {
        if let Some(address) = Address::of(node).filter(|address| address.kind != AddressKind::Provider) {
            let header = Span::new(node.span().start, name_span(node, &address.name).end);
            return touches(header, offset).then_some(Self { module, address, mention: node });
        }
        let Reference { address, node: mention } = Reference::at(node.traversal_start())?;
        (touches(mention.span(), offset) && module.declaration(&address).is_some()).then_some(Self {
            module,
            address,
            mention,
        })
    }
}

/// Where a name is spelled in a declaration or a use.
pub(crate) fn name_span(node: Node<'_>, name: &str) -> Span {
    let part = if node.kind().is_item() { node.labels().last().or(node.name_node()).unwrap_or(node) } else { node };
    let text = part.text();
    let mut starts = text.rmatch_indices(name).map(|(start, _)| start);
    match starts.find(|start| is_whole_word(text.as_bytes(), *start, start + name.len())) {
        Some(start) => Span::new(part.span().start + start, part.span().start + start + name.len()),
        None => part.span(),
    }
}

/// A cursor at the end of a name is still on it.
fn touches(span: Span, offset: usize) -> bool {
    span.start <= offset && offset <= span.end
}

fn word_at(text: &str, offset: usize) -> Option<&str> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
    let (before, after) = text.split_at_checked(offset)?;
    let word =
        &text[before.trim_end_matches(is_in_name).len()..text.len() - after.trim_start_matches(is_in_name).len()];
    (!word.is_empty()).then_some(word)
}
