//! Reads what `plan -json` and `apply -json` print.
//!
//! That stream holds the plan's actions. A saved plan would cost another start of the provider to show.

use std::process::Output;

use serde_json::Value;

use crate::lab::transcript;

#[derive(Debug, Default)]
pub struct Report {
    /// Sorted lines such as `create ADDRESS`, `import ADDRESS`, `move OLD -> NEW` and `update output.NAME`.
    changes: Vec<String>,
    warnings: Vec<String>,
    errors: Vec<String>,
}

impl Report {
    pub fn read(output: &Output) -> Self {
        let mut report = Self::default();
        let mut is_summed_up = false;
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let event: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("{}", transcript(output)));
            match text(&event["type"]) {
                "planned_change" => report.add_change(&event["change"]),
                "outputs" => report.add_outputs(&event["outputs"]),
                "diagnostic" => report.add_diagnostic(&event["diagnostic"]),
                "change_summary" => is_summed_up = true,
                _ => {}
            }
        }
        // A crash must not read as a plan without changes.
        let is_complete = if output.status.success() { is_summed_up } else { !report.errors.is_empty() };
        assert!(is_complete, "{}", transcript(output));
        report.changes.sort();
        report
    }

    /// Asserts that the plan is exactly these changes, in any order.
    #[track_caller]
    pub fn changes(self, expected: &[&str]) -> Self {
        let mut expected = expected.to_vec();
        expected.sort_unstable();
        let report = self.succeeds();
        assert_eq!(report.changes, expected);
        report
    }

    #[track_caller]
    pub fn changes_nothing(self) -> Self {
        self.changes(&[])
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert!(self.errors.is_empty(), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn fails_with(self, words: &str) -> Self {
        assert!(self.errors.iter().any(|error| error.contains(words)), "no error says {words:?}: {self:#?}");
        self
    }

    #[track_caller]
    pub fn warns_of(self, words: &str) -> Self {
        assert!(self.warnings.iter().any(|warning| warning.contains(words)), "no warning says {words:?}: {self:#?}");
        self
    }

    #[track_caller]
    pub fn warns_of_nothing(self) -> Self {
        assert!(self.warnings.is_empty(), "{self:#?}");
        // A run that fails may never get as far as its warnings.
        self.succeeds()
    }

    /// The planned changes, for a test that cannot know every address.
    pub fn into_changes(self) -> Vec<String> {
        self.succeeds().changes
    }

    fn add_change(&mut self, change: &Value) {
        let (action, address) = (text(&change["action"]), text(&change["resource"]["addr"]));
        self.changes.push(match change["previous_resource"]["addr"].as_str() {
            Some(previous) => format!("{action} {previous} -> {address}"),
            None => format!("{action} {address}"),
        });
    }

    fn add_outputs(&mut self, outputs: &Value) {
        for (name, output) in outputs.as_object().into_iter().flatten() {
            // The values that follow an apply have no action.
            if let Some(action) = output["action"].as_str().filter(|action| *action != "noop") {
                self.changes.push(format!("{action} output.{name}"));
            }
        }
    }

    fn add_diagnostic(&mut self, diagnostic: &Value) {
        let list = if diagnostic["severity"] == "error" { &mut self.errors } else { &mut self.warnings };
        list.push(format!("{}: {}", text(&diagnostic["summary"]), text(&diagnostic["detail"])));
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
