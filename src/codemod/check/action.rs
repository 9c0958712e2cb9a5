//! Checks the verb of a rule, or its `use`.

use super::{Checked, Checker, Expected};
use crate::codemod::format::{
    BumpFile, ExtractFile, MergeFile, MoveFile, RekeyFile, RenameFile, RepointFile, RuleFile, TextOr,
};
use crate::codemod::param::Giver;
use crate::codemod::rule::{Action, Selector};
use crate::finding::Failure;
use crate::pattern::{Hole, Pattern};
use crate::syntax::Kind;
use crate::verbs::{Extraction, Moving, Renaming, Verb};

impl Checker<'_> {
    /// An argument of a verb. It may use holes, and leaves functions to `let`.
    fn argument(&self, text: Option<&String>, bound: &[String]) -> Checked<Pattern> {
        let text = text.map_or("null", String::as_str);
        let argument = self.template(text, bound, Expected::Expression)?;
        let stray = argument.root().descendants().find(|node| {
            matches!(node.kind(), Kind::Call { .. }) || (node.kind() == Kind::Variable && Hole::of(*node).is_none())
        });
        if let Some(node) = stray {
            let message = "this takes constants and holes; quote text, and compute the rest with `let`";
            return Err(self.source.mistake_in(self.start, text, node.span().start, message));
        }
        Ok(argument)
    }

    fn rename(&self, file: &TextOr<RenameFile>, bound: &[String]) -> Checked<Verb> {
        let file = match file {
            TextOr::Text(to) => &RenameFile { to: Some(to.clone()), ..RenameFile::default() },
            TextOr::Table(file) => file,
        };
        let with_value = [bound, &[Renaming::HOLE.to_owned()]].concat();
        let template = |text: &Option<String>| {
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
        Ok(match &file.provider {
            Some(provider) => Verb::BumpProvider {
                provider: self.argument(Some(provider), bound)?,
                to,
                adds_floor: self.argument(file.floor.as_ref(), bound)?,
            },
            None => Verb::BumpModule { to, commit: self.argument(file.commit.as_ref(), bound)? },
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

    fn rekey(&self, file: &TextOr<RekeyFile>, bound: &[String]) -> Checked<Verb> {
        let argument = |text| self.argument(Some(text), bound);
        Ok(match file {
            TextOr::Text(keys) => Verb::Rekey { keys: argument(keys)? },
            TextOr::Table(file) => Verb::RenameInstance { from: argument(&file.from)?, to: argument(&file.to)? },
        })
    }

    fn merge(&self, file: &MergeFile, bound: &[String]) -> Checked<Verb> {
        let argument = |text| self.argument(Some(text), bound);
        Ok(Verb::Merge { addresses: argument(&file.addresses)?, name: argument(&file.name)? })
    }

    fn extract(&self, file: ExtractFile, bound: &[String]) -> Checked<Verb> {
        let when = file.when.map(|text| self.template(&text, bound, Expected::Expression)).transpose()?;
        Ok(Verb::Extract(Extraction {
            item: file.item,
            into: file.into,
            link: file.link,
            copy: file.copy,
            unwraps: file.unwrap,
            when,
            apart: file.apart,
        }))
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
        let verbs = [
            ("replace", file.replace.as_ref().map(|text| self.template(text, bound, replacement).map(Verb::Replace))),
            ("ensure", file.ensure.as_ref().map(|text| items(text).map(Verb::Ensure))),
            ("declare", file.declare.as_ref().map(|text| items(text).map(Verb::Declare))),
            ("rename", file.rename.as_ref().map(|rename| self.rename(rename, bound))),
            ("bump", file.bump.as_ref().map(|bump| self.bump(bump, bound))),
            ("wire", file.wire.as_ref().map(|text| self.path(text, bound).map(Verb::Wire))),
            ("hoist", file.hoist.then_some(Ok(Verb::Hoist))),
            ("repoint", file.repoint.as_ref().map(|repoint| self.repoint(repoint, bound))),
            ("rekey", file.rekey.as_ref().map(|rekey| self.rekey(rekey, bound))),
            ("merge", file.merge.as_ref().map(|merge| self.merge(merge, bound))),
            ("switch", file.switch.as_ref().map(|text| expression(text).map(Verb::Switch))),
            ("expose", file.expose.as_ref().map(|input| argument(Some(input)).map(Verb::Expose))),
            ("extract", file.extract.clone().map(|extract| self.extract(extract, bound))),
            ("collapse", file.collapse.clone().map(|shapes| Ok(Verb::Collapse(shapes.into_iter().collect())))),
            ("expand", file.expand.clone().map(|fields| Ok(Verb::Expand(fields)))),
            ("import", file.import.as_ref().map(|text| expression(text).map(Verb::Import))),
            ("move", file.r#move.as_ref().map(|moving| self.moving(moving, bound))),
            ("inline", file.inline.then_some(Ok(Verb::Inline))),
            ("record", file.record.as_ref().map(|moves| argument(Some(moves)).map(Verb::Record))),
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
        if let [one, other, ..] = keys[..] {
            return Err(self.at_key(
                other,
                format!("a rule has one verb, and this has `{one}` and `{other}`; put the second under `then`"),
            ));
        }
        if let Some((_, verb)) = verbs.pop() {
            return Ok(Action::Verb(Box::new(verb?)));
        }
        let Some(name) = &file.r#use else { return Ok(Action::Nothing) };
        let member = (self.load)(name).map_err(|failure| match failure {
            Failure::General(message) => self.source.mistake_in(self.start, name, 0, message),
            inside => inside,
        })?;
        let argument = |(key, value): (&String, &toml::Value)| {
            let accepted = member.param(key).and_then(|param| param.accept(value, Giver::Codemod));
            accepted.map(|argument| (key.clone(), argument)).map_err(|message| self.at_key(key, message))
        };
        let with = file.with.iter().map(argument).collect::<Checked<_>>()?;
        Ok(Action::Use(member, with))
    }
}
