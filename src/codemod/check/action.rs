//! Checks the verb of a rule, or its `use`.

use std::collections::BTreeMap;

use super::{Checked, Checker, Expected};
use crate::codemod::format::{
    AddFile, BumpFile, CommentFile, CompanionFile, ExtractFile, MergeFile, MoveFile, RenameFile, RepointFile, RuleFile,
};
use crate::codemod::param::Giver;
use crate::codemod::rule::{Action, Selector};
use crate::codemod::written::{At, Plain, Text, TextOr};
use crate::pattern::{self, Pattern};
use crate::syntax::{self, Kind};
use crate::terraform::Tag;
use crate::verbs::{Addition, Comment, Companion, Extraction, Moving, Renaming, Verb};

impl Checker<'_> {
    /// The name of a type, an argument or an attribute.
    fn name(&self, text: &Text) -> Checked<String> {
        if !syntax::is_identifier(text) {
            return Err(self.source.mistake_in(text, 0, "this must be a plain name, without holes"));
        }
        Ok(text.value.clone())
    }

    fn names(&self, texts: &[Text]) -> Checked<Vec<String>> {
        texts.iter().map(|text| self.name(text)).collect()
    }

    fn links(&self, written: &BTreeMap<String, Text>) -> Checked<BTreeMap<String, String>> {
        let mut links = BTreeMap::new();
        for (argument, attribute) in written {
            if Pattern::expression(&format!("a.{}", attribute.value)).is_err() || attribute.contains('$') {
                let message = "this names an attribute of the selected resource, such as `id`";
                return Err(self.source.mistake_in(attribute, 0, message));
            }
            links.insert(self.name(&attribute.with(argument.clone()))?, attribute.value.clone());
        }
        Ok(links)
    }

    fn add(&self, written: &At<TextOr<AddFile>>, bound: &[String]) -> Checked<Verb> {
        let file = match &written.value {
            TextOr::Text(block) => &AddFile { block: written.with(block.clone()), by: None },
            TextOr::Table(file) => file,
        };
        let blocks = self.template(&file.block, bound, Expected::Items)?;
        if let Some(other) = blocks.root().children().find(|item| item.kind() != Kind::Block) {
            let message = "`add` takes blocks; an attribute is set with `ensure`";
            return Err(self.source.mistake_in(&file.block, other.span().start, message));
        }
        Ok(Verb::Add(Addition { blocks, key: file.by.as_ref().map(|by| self.name(by)).transpose()? }))
    }

    /// The text of a `comment` may call functions as a message does, so it is worked out as one more `let`.
    pub(super) fn comment_text(&mut self, file: &RuleFile, bound: &[String]) -> Checked<Option<(String, Pattern)>> {
        let Some(written) = &file.comment else { return Ok(None) };
        let text = match &written.value {
            TextOr::Text(text) => &written.with(text.clone()),
            TextOr::Table(file) => &file.text,
        };
        let code = self.message(text, bound)?.as_code();
        Ok(Some((Comment::HOLE.to_owned(), self.condition(&text.with(code), bound)?)))
    }

    fn companion(&self, file: &CompanionFile, bound: &[String]) -> Checked<Verb> {
        if file.link.is_empty() {
            return Err(self.at_key("companion", "a companion needs a `link`, such as `{ bucket = \"id\" }`"));
        }
        let nothing = file.r#type.with(String::new());
        Ok(Verb::Companion(Companion {
            type_name: self.name(&file.r#type)?,
            link: self.links(&file.link)?,
            copy: self.names(&file.copy)?,
            settings: self.template(file.set.as_ref().unwrap_or(&nothing), bound, Expected::Items)?,
        }))
    }

    fn rename(&self, written: &At<TextOr<RenameFile>>, bound: &[String]) -> Checked<Verb> {
        let file = match &written.value {
            TextOr::Text(to) => &RenameFile { to: Some(written.with(to.clone())), ..RenameFile::default() },
            TextOr::Table(file) => file,
        };
        let with_value = [bound, &[Renaming::HOLE.to_owned()]].concat();
        let template = |text: &Option<Text>| {
            text.as_ref().map(|text| self.template(text, &with_value, Expected::Expression)).transpose()
        };
        let renames_site = file.to.is_some() || file.value.is_some() || file.read.is_some();
        let renames_interface = file.inputs.is_some() || file.outputs.is_some();
        match (renames_site, renames_interface) {
            (true, false) => {
                let to = file.to.as_ref().map(|to| self.path(to, bound)).transpose()?;
                Ok(Verb::Rename(Renaming {
                    to,
                    state: file.state,
                    value: template(&file.value)?,
                    read: template(&file.read)?,
                }))
            }
            (false, true) => Ok(Verb::RenameInterface {
                inputs: self.argument(file.inputs.as_ref(), bound)?,
                outputs: self.argument(file.outputs.as_ref(), bound)?,
            }),
            _ => {
                Err(self.at_key("rename", "`rename` takes either `to`, `value` and `read`, or `inputs` and `outputs`"))
            }
        }
    }

    fn bump(&self, file: &BumpFile, bound: &[String]) -> Checked<Verb> {
        let to = self.argument(Some(&file.to), bound)?;
        if pattern::literal(to.node()).text().is_some_and(|version| Tag::parse(version).is_none()) {
            return Err(self.source.mistake(file.to.span, "this is not a version, such as \"1.2.0\""));
        }
        Ok(match &file.provider {
            Some(provider) => Verb::BumpProvider {
                provider: self.argument(Some(provider), bound)?,
                to,
                adds_floor: self.argument(file.floor.as_ref(), bound)?,
            },
            None => Verb::BumpModule {
                to,
                tag: self.argument(file.tag.as_ref(), bound)?,
                commit: self.argument(file.commit.as_ref(), bound)?,
            },
        })
    }

    fn repoint(&self, file: &RepointFile, bound: &[String]) -> Checked<Verb> {
        let settings = self.template(&file.set, bound, Expected::Items)?;
        Ok(Verb::Repoint { settings, alias: self.path(&file.alias, bound)? })
    }

    fn moving(&self, file: &MoveFile, bound: &[String]) -> Checked<Verb> {
        let argument = |text| self.argument(Some(text), bound);
        let to = argument(&file.to)?;
        Ok(Verb::Move(match (&file.blocks, &file.folder, &file.source, &file.state) {
            (Some(blocks), None, None, None) => Moving::Blocks { blocks: argument(blocks)?, to },
            (Some(blocks), None, Some(source), None) => {
                Moving::ToNewModule { blocks: argument(blocks)?, name: to, source: argument(source)? }
            }
            (Some(blocks), None, None, Some(state)) => {
                Moving::ToRoot { blocks: argument(blocks)?, root: to, state: argument(state)? }
            }
            (None, Some(folder), None, None) => Moving::Folder { from: argument(folder)?, to },
            _ => {
                return Err(
                    self.at_key("move", "`move` takes `folder`, or `blocks` and at most one of `source` and `state`")
                );
            }
        }))
    }

    fn rekey(&self, written: &At<Plain>, bound: &[String]) -> Checked<Verb> {
        let Some(ends) = written.0.as_table() else {
            return Ok(Verb::Rekey { keys: self.argument(Some(written), bound)? });
        };
        let end = |name: &str| match ends.get(name) {
            Some(address) if ends.len() == 2 => self.argument(Some(&written.with(Plain(address.clone()))), bound),
            _ => Err(self.at_key("rekey", "`rekey` takes a list of keys, or `from` and `to`")),
        };
        Ok(Verb::RenameInstance { from: end("from")?, to: end("to")? })
    }

    fn merge(&self, file: &MergeFile, bound: &[String]) -> Checked<Verb> {
        let argument = |text| self.argument(Some(text), bound);
        Ok(Verb::Merge { addresses: argument(&file.addresses)?, name: argument(&file.name)? })
    }

    fn extract(&self, file: &ExtractFile, selected: Option<&Text>, bound: &[String]) -> Checked<Verb> {
        let Some(item) = file.item.as_ref().or(selected) else {
            return Err(self.at_key("extract", "`extract` needs an `item`, or a rule that selects with `argument`"));
        };
        Ok(Verb::Extract(Extraction {
            item: self.name(item)?,
            is_selected: file.item.is_none(),
            into: self.name(&file.into)?,
            link: self.links(&file.link)?,
            copy: self.names(&file.copy)?,
            unwraps: file.unwrap,
            when: file.when.as_ref().map(|text| self.template(text, bound, Expected::Expression)).transpose()?,
            apart: file.apart.clone(),
        }))
    }

    fn wire(&self, text: &Text, bound: &[String]) -> Checked<Verb> {
        let path = self.path(text, bound)?;
        if path.segments().len() > 2 {
            return Err(self.source.mistake_in(text, 0, "`wire` takes a provider and an alias"));
        }
        Ok(Verb::Wire(path))
    }

    /// Every verb that a rule has, by its key. Having two is a mistake that is told before any within them.
    fn verbs(&self, file: &RuleFile, selector: &Selector, bound: &[String]) -> Vec<(&'static str, Checked<Verb>)> {
        let first_pattern = match selector {
            Selector::Find(patterns) => patterns.first(),
            _ => None,
        };
        let replacement = match first_pattern {
            Some(pattern) if pattern.is_expression() => Expected::Expression,
            Some(_) => Expected::Items,
            None => Expected::Either,
        };
        let items = |text| self.template(text, bound, Expected::Items);
        let expression = |text| self.template(text, bound, Expected::Expression);
        let argument = |text| self.argument(text, bound);
        let replace = |text: &Text| {
            if text.trim().is_empty() {
                return Ok(Verb::Delete);
            }
            self.template(text, bound, replacement).map(Verb::Replace)
        };
        let comment = |written: &At<TextOr<CommentFile>>| {
            Ok(Verb::Comment(match &written.value {
                TextOr::Table(CommentFile { inside: true, .. }) => Comment::Inside,
                TextOr::Table(_) | TextOr::Text(_) => Comment::Above,
            }))
        };
        let verbs = [
            ("replace", file.replace.as_ref().map(replace)),
            ("delete", file.delete.then_some(Ok(Verb::Delete))),
            ("add", file.add.as_ref().map(|add| self.add(add, bound))),
            ("comment", file.comment.as_ref().map(comment)),
            ("companion", file.companion.as_ref().map(|companion| self.companion(companion, bound))),
            ("ensure", file.ensure.as_ref().map(|text| items(text).map(Verb::Ensure))),
            ("declare", file.declare.as_ref().map(|text| items(text).map(Verb::Declare))),
            ("rename", file.rename.as_ref().map(|rename| self.rename(rename, bound))),
            ("bump", file.bump.as_ref().map(|bump| self.bump(bump, bound))),
            ("carry", file.carry.as_ref().map(|changes| argument(Some(changes)).map(Verb::Carry))),
            ("wire", file.wire.as_ref().map(|text| self.wire(text, bound))),
            ("hoist", file.hoist.then_some(Ok(Verb::Hoist))),
            ("repoint", file.repoint.as_ref().map(|repoint| self.repoint(repoint, bound))),
            ("rekey", file.rekey.as_ref().map(|rekey| self.rekey(rekey, bound))),
            ("merge", file.merge.as_ref().map(|merge| self.merge(merge, bound))),
            ("switch", file.switch.as_ref().map(|text| expression(text).map(Verb::Switch))),
            ("expose", file.expose.as_ref().map(|input| argument(Some(input)).map(Verb::Expose))),
            ("extract", file.extract.as_ref().map(|extract| self.extract(extract, file.argument.as_ref(), bound))),
            ("collapse", file.collapse.clone().map(|shapes| Ok(Verb::Collapse(shapes.into_iter().collect())))),
            ("expand", file.expand.clone().map(|fields| Ok(Verb::Expand(fields)))),
            ("import", file.import.as_ref().map(|text| expression(text).map(Verb::Import))),
            ("move", file.r#move.as_ref().map(|moving| self.moving(moving, bound))),
            ("inline", file.inline.then_some(Ok(Verb::Inline))),
            ("record", file.record.as_ref().map(|moves| argument(Some(moves)).map(Verb::Record))),
            ("prune", file.prune.then_some(Ok(Verb::Prune))),
            ("unindex", file.unindex.then_some(Ok(Verb::Unindex))),
            ("respell", file.respell.map(|spelling| Ok(Verb::Respell(spelling)))),
        ];
        verbs.into_iter().filter_map(|(key, verb)| Some((key, verb?))).collect()
    }

    pub(super) fn action(&self, file: &RuleFile, selector: &Selector, bound: &[String]) -> Checked<Action> {
        let mut verbs = self.verbs(file, selector, bound);
        let mut keys: Vec<_> = verbs.iter().map(|(key, _)| *key).collect();
        if file.r#use.is_some() {
            keys.push("use");
        }
        if file.validate {
            keys.push("validate");
        }
        if let [one, other, ..] = keys[..] {
            return Err(self.at_key(
                other,
                format!("a rule has one verb, and this has `{one}` and `{other}`; put the second under `then`"),
            ));
        }
        if let Some((_, verb)) = verbs.pop() {
            return Ok(Action::Verb(Box::new(verb?)));
        }
        if file.validate {
            return Ok(Action::Validate);
        }
        let Some(name) = &file.r#use else { return Ok(Action::Nothing) };
        let member = (self.load)(name).map_err(|failure| self.source.failure_to_open(name, failure))?;
        let argument = |(key, value): (&String, &toml::Value)| {
            let accepted = member.param(key).and_then(|param| param.accept(value, Giver::Codemod));
            let mistake = |message| self.source.mistake_at_key(self.table, &["with", key], message);
            Ok((key.clone(), accepted.map_err(mistake)?))
        };
        let with = file.with.iter().map(argument).collect::<Checked<_>>()?;
        Ok(Action::Use(member, with))
    }
}
