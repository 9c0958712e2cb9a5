//! Keys that make sense in one place only.

use super::{Checked, Checker, Level};
use crate::codemod::format::RuleFile;
use crate::codemod::rule::{Action, Needs, Rule};

impl Checker<'_> {
    pub(super) fn check_placement(&self, file: &RuleFile, level: Level) -> Checked<()> {
        let is_inner = level == Level::Inner;
        let selects = !(file.r#in.is_empty() && file.find.is_empty() && file.then.is_empty() && file.first.is_empty());
        let names_item = file.item.is_some() || file.argument.is_some() || file.reads.is_some();
        let misplaced = [
            ("files", is_inner && file.files.is_some(), "is for a top-level rule"),
            ("holds", is_inner && file.holds, "is for a top-level rule"),
            ("section", is_inner && file.section, "is for a top-level rule"),
            ("once", is_inner && file.once, "is for a top-level rule; any other runs once as it is"),
            ("once", file.once && file.each.is_some(), "does not go with `each`; put `each` under `then`"),
            ("table", file.table.is_some(), "is for a top-level rule without `in` or `find`"),
            ("unused", file.unused && (is_inner || !file.r#in.is_empty()), "is for a top-level rule without `in`"),
            (
                "validate",
                file.validate && (is_inner || selects || names_item || file.unused),
                "stands in a top-level rule that selects nothing",
            ),
            ("optional", !is_inner && file.optional, "is for a `then` rule"),
            (
                "elsewhere",
                !(file.elsewhere.is_empty() || (is_inner && file.r#in.is_empty())),
                "is for a `then` rule without `in`",
            ),
            (
                "with",
                file.r#use.is_none() && file.steps.is_none() && !file.with.is_empty(),
                "goes with `use` or `steps`",
            ),
            (
                "use",
                file.r#use.is_some() && !is_inner && selects,
                "stands alone in a top-level rule; put it under `then`",
            ),
            (
                "replace",
                names_item && file.replace.as_ref().is_some_and(|template| !template.trim().is_empty()),
                "needs code to replace; select it with `find = 'NAME = $value'`",
            ),
        ];
        for (key, is_misplaced, why) in misplaced {
            if is_misplaced {
                return Err(self.at_key(key, format!("`{key}` {why}")));
            }
        }
        Ok(())
    }

    /// What a `then` rule would inherit, a top-level rule must have itself.
    pub(super) fn check_top_level(&self, file: &RuleFile, rule: &Rule) -> Checked<()> {
        // The rules of a recipe are put in order before any module is read.
        let looks_at_code = rule.wheres.iter().any(|guard| guard.needs != Needs::Run);
        let has_other_guards = !rule.requires.is_empty() || !rule.assumes.is_empty() || rule.always_assumes.is_some();
        if matches!(rule.action, Action::Use(..)) && (looks_at_code || has_other_guards) {
            return Err(self.at_key(
                "use",
                "a top-level `use` can depend on parameters only; put it under `then`, or the file's guards in a `section`",
            ));
        }
        let needing_block = [
            ("ensure", file.ensure.is_some()),
            ("add", file.add.is_some()),
            ("delete", file.delete),
            ("prune", file.prune),
            ("comment", file.comment.is_some()),
            ("companion", file.companion.is_some()),
            ("extract", file.extract.is_some()),
        ];
        for (key, is_given) in needing_block {
            if is_given && rule.is_for_whole_module() {
                let example = "in = 'resource.TYPE.$name'";
                return Err(self.at_key(key, format!("`{key}` works on a block; select one, as with `{example}`")));
            }
        }
        Ok(())
    }
}
