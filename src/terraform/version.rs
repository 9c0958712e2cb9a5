//! Versions and constraints as Terraform reads them, which is not as Cargo or npm do.

use std::fmt;

use crate::text::{Edit, Patch, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    numbers: [u32; 3],
    is_release: bool,
}

impl Version {
    /// No version is below this.
    const ZERO: Self = Self { numbers: [0; 3], is_release: false };
    /// Every version is below this.
    const BEYOND: Self = Self { numbers: [u32::MAX; 3], is_release: true };

    pub fn parse(text: &str) -> Option<Self> {
        Written::parse(text).map(|written| written.version)
    }

    pub fn is_release(self) -> bool {
        self.is_release
    }

    /// The constraint for the releases that are compatible with this one, and come before `end`.
    pub fn series_up_to(self, end: Self) -> String {
        let precision = if self.numbers[0] == 0 { 2 } else { 1 };
        format!(">= {}, < {}", self.truncated(precision), self.next(precision).min(end))
    }

    /// The first version that differs within its first `precision` numbers.
    fn next(self, precision: usize) -> Self {
        let mut next = self.truncated(precision);
        next.numbers[precision - 1] += 1;
        next
    }

    fn truncated(mut self, precision: usize) -> Self {
        self.numbers[precision..].fill(0);
        Self { is_release: true, ..self }
    }

    fn to_text(self, precision: usize) -> String {
        self.numbers[..precision].iter().map(u32::to_string).collect::<Vec<_>>().join(".")
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.to_text(3))
    }
}

/// A version as it is written.
struct Written {
    version: Version,
    /// How many of the three numbers are given. `~> 1.2` and `~> 1.2.0` differ only in this.
    precision: usize,
}

impl Written {
    /// Reads `1`, `v1.2` or `1.2.3-beta`.
    fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
        // A version is written into constraints and sources as it is.
        if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-+".contains(&byte)) {
            return None;
        }
        let (dotted, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
        let mut numbers = [0; 3];
        let mut precision = 0;
        for part in dotted.split('.') {
            // Each number must have a next one.
            *numbers.get_mut(precision)? = part.parse().ok().filter(|number| *number < u32::MAX)?;
            precision += 1;
        }
        if !suffix.is_empty() && precision < 3 {
            return None;
        }
        Some(Self { version: Version { numbers, is_release: !suffix.starts_with('-') }, precision })
    }
}

/// The versions from `start` up to `end`, which is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Interval {
    start: Version,
    end: Version,
}

/// A set of versions.
#[derive(Clone, Debug)]
pub(crate) struct Range {
    intervals: Vec<Interval>,
}

impl Range {
    pub fn any() -> Self {
        Self::between(Version::ZERO, Version::BEYOND)
    }

    pub fn none() -> Self {
        Self { intervals: Vec::new() }
    }

    fn between(start: Version, end: Version) -> Self {
        Self { intervals: vec![Interval { start, end }] }
    }

    /// The versions that start with the given numbers: `5` is every 5.x.
    pub fn series(text: &str) -> Option<Self> {
        let Written { version, precision } = Written::parse(text)?;
        Some(Self::between(version, version.next(precision)))
    }

    pub fn has(&self, version: Version) -> bool {
        self.intervals.iter().any(|interval| interval.start <= version && version < interval.end)
    }

    pub fn is_empty(&self) -> bool {
        self.intervals.is_empty()
    }

    pub fn and(&self, other: &Self) -> Self {
        let mut intervals = Vec::new();
        for own in &self.intervals {
            for theirs in &other.intervals {
                let overlap = Interval { start: own.start.max(theirs.start), end: own.end.min(theirs.end) };
                if overlap.start < overlap.end {
                    intervals.push(overlap);
                }
            }
        }
        Self { intervals }
    }

    pub fn or(mut self, other: Self) -> Self {
        self.intervals.extend(other.intervals);
        self.intervals.sort();
        let mut intervals: Vec<Interval> = Vec::new();
        for next in self.intervals {
            match intervals.last_mut() {
                Some(last) if next.start <= last.end => last.end = last.end.max(next.end),
                _ => intervals.push(next),
            }
        }
        Self { intervals }
    }

    /// True if all of these versions are among `wanted`, false if none is, and otherwise unknown.
    pub fn satisfies(&self, wanted: &Self) -> Option<bool> {
        let both = self.and(wanted);
        if self.is_empty() {
            None
        } else if both.is_empty() {
            Some(false)
        } else {
            (both.intervals == self.intervals).then_some(true)
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Comparison {
    Exactly,
    Not,
    Above,
    AtLeast,
    Below,
    AtMost,
    /// `~>`, which lets only the last of the given numbers rise.
    Compatible,
}

/// One part of a constraint, such as `>= 1.2`. Its spans are in the text of the whole constraint.
struct Clause {
    comparison: Comparison,
    version: Version,
    precision: usize,
    operator: Span,
    /// Without a leading `v`.
    number: Span,
}

pub(crate) struct Constraint<'t> {
    text: &'t str,
    clauses: Vec<Clause>,
}

/// A constraint after a bump.
pub(crate) struct Raised {
    pub text: String,
    /// Whether an upper bound had to rise as well.
    pub lifts_cap: bool,
}

impl Clause {
    /// `start` is where `text` lies in the constraint.
    fn parse(text: &str, start: usize) -> Option<Self> {
        use Comparison::{Above, AtLeast, AtMost, Below, Compatible, Exactly, Not};
        let start = start + text.len() - text.trim_start().len();
        let text = text.trim();
        let operators = [
            ("~>", Compatible),
            (">=", AtLeast),
            ("<=", AtMost),
            ("!=", Not),
            (">", Above),
            ("<", Below),
            ("=", Exactly),
            ("", Exactly),
        ];
        let (operator, comparison) = operators.into_iter().find(|(operator, _)| text.starts_with(operator))?;
        let number = text[operator.len()..].trim_start();
        let Written { version, precision } = Written::parse(number)?;
        let end = start + text.len();
        let number = Span::new(end - number.trim_start_matches(['v', 'V']).len(), end);
        Some(Self { comparison, version, precision, operator: Span::new(start, start + operator.len()), number })
    }

    fn range(&self) -> Range {
        let at = self.version;
        // What comes after a pre-release is its release.
        let after = if at.is_release { at.next(3) } else { at.truncated(3) };
        match self.comparison {
            Comparison::Exactly => Range::between(at, after),
            Comparison::Not => Range::between(Version::ZERO, at).or(Range::between(after, Version::BEYOND)),
            Comparison::Above => Range::between(after, Version::BEYOND),
            Comparison::AtLeast => Range::between(at, Version::BEYOND),
            Comparison::Below => Range::between(Version::ZERO, at),
            Comparison::AtMost => Range::between(Version::ZERO, after),
            Comparison::Compatible => Range::between(at, at.next((self.precision - 1).max(1))),
        }
    }

    fn is_lower_bound(&self) -> bool {
        !matches!(self.comparison, Comparison::Not | Comparison::Below | Comparison::AtMost)
    }
}

impl<'t> Constraint<'t> {
    pub fn parse(text: &'t str) -> Option<Self> {
        let mut clauses = Vec::new();
        let mut start = 0;
        for part in text.split(',') {
            clauses.push(Clause::parse(part, start)?);
            start += part.len() + 1;
        }
        Some(Self { text, clauses })
    }

    pub fn range(&self) -> Range {
        self.clauses.iter().fold(Range::any(), |range, clause| range.and(&clause.range()))
    }

    /// The same as `required_version` reads it, where `~> 1` has no upper limit.
    pub fn range_of_terraform(&self) -> Range {
        let mut range = Range::any();
        for clause in &self.clauses {
            let is_open = clause.comparison == Comparison::Compatible && clause.precision == 1;
            range = range.and(&if is_open { Range::between(clause.version, Version::BEYOND) } else { clause.range() });
        }
        range
    }

    /// Whether it names one version, which is the only way to get a pre-release.
    pub fn is_exact(&self) -> bool {
        matches!(self.clauses[..], [Clause { comparison: Comparison::Exactly, .. }])
    }

    fn is_met_from(&self, target: Version) -> bool {
        self.clauses.iter().any(|clause| clause.is_lower_bound() && clause.version >= target)
    }

    /// Raises the lower bound to `to`, in the constraint's own style. `None` if it rules `to` out by name.
    ///
    /// ```hcl
    /// version = "~> 4.2"            # "~> 5.0", when raised to 5.0.0
    /// version = ">= 4.2, < 5.0"     # ">= 5.0, < 6.0"
    /// version = "< 7.0"             # ">= 5.0, < 7.0"
    /// ```
    pub fn raised(&self, to: &str) -> Option<Raised> {
        let target = Version::parse(to)?;
        if self.clauses.iter().any(|clause| clause.is_lower_bound() && clause.version > target) {
            return Some(Raised { text: self.text.to_owned(), lifts_cap: false });
        }
        let mut edits = Vec::new();
        let mut lifts_cap = false;
        for clause in &self.clauses {
            // The target in as many numbers as the clause has, and in as many as it takes to be exact.
            let rounded = target.truncated(clause.precision);
            let exact = if rounded == target {
                rounded.to_text(clause.precision)
            } else {
                to.trim_start_matches(['v', 'V']).to_owned()
            };
            let number = match clause.comparison {
                Comparison::Not if clause.version == target => return None,
                Comparison::Exactly if clause.version < target => exact,
                // `>= 4.0, <= 4.0` would leave one release of what was a range.
                Comparison::AtMost if clause.version <= target && !self.is_met_from(target) => {
                    edits.push(Edit::replace(clause.operator, "<"));
                    target.next(1).to_text(clause.precision)
                }
                Comparison::Below if clause.version <= target => target.next(1).to_text(clause.precision),
                Comparison::Above if rounded == target => {
                    edits.push(Edit::replace(clause.operator, ">="));
                    exact
                }
                Comparison::Above | Comparison::AtLeast | Comparison::Compatible if clause.version < rounded => {
                    if target.is_release {
                        rounded.to_text(clause.precision)
                    } else {
                        exact
                    }
                }
                _ => continue,
            };
            lifts_cap |= !clause.is_lower_bound();
            edits.push(Edit::replace(clause.number, number));
        }
        if !self.clauses.iter().any(Clause::is_lower_bound) {
            let precision = self.clauses.first()?.precision.max(2);
            edits.push(Edit::insert(0, format!(">= {}, ", target.to_text(precision))));
        }
        Some(Raised { text: Patch::new(edits)?.apply(self.text), lifts_cap })
    }
}
