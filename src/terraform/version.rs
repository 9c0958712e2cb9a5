//! Versions and constraints as Terraform reads them, which is not as Cargo or npm do.

use std::fmt;

use crate::text::{Edit, Patch, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    numbers: [u32; 3],
    is_release: bool,
}

impl Version {
    const ZERO: Self = Self { numbers: [0; 3], is_release: false };
    const BEYOND: Self = Self { numbers: [u32::MAX; 3], is_release: true };

    /// Reads `1`, `v1.2` or `1.2.3-beta`, and says how many numbers were written.
    fn with_precision(text: &str) -> Option<(Self, usize)> {
        let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
        // A version is written into constraints and sources as it is.
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-+".contains(&byte));
        let core = text.split(['-', '+']).next().filter(|_| is_plain)?;
        let (mut numbers, mut precision) = ([0; 3], 0);
        for part in core.split('.') {
            *numbers.get_mut(precision)? = part.parse().ok().filter(|number| *number < u32::MAX)?;
            precision += 1;
        }
        (core == text || precision == 3)
            .then_some((Self { numbers, is_release: !text[core.len()..].starts_with('-') }, precision))
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::with_precision(text).map(|(version, _)| version)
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

    fn written(self, precision: usize) -> String {
        self.numbers[..precision].iter().map(u32::to_string).collect::<Vec<_>>().join(".")
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.written(3))
    }
}

/// A set of versions, as stretches from a first version up to one that is left out.
#[derive(Clone, Debug)]
pub(crate) struct Range(Vec<(Version, Version)>);

impl Range {
    pub fn any() -> Self {
        Self(vec![(Version::ZERO, Version::BEYOND)])
    }

    pub fn none() -> Self {
        Self(Vec::new())
    }

    /// The versions that start with the given numbers: `5` is every 5.x.
    pub fn series(text: &str) -> Option<Self> {
        Version::with_precision(text).map(|(version, precision)| Self(vec![(version, version.next(precision))]))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn and(&self, other: &Self) -> Self {
        let overlaps =
            self.0.iter().flat_map(|one| other.0.iter().map(|other| (one.0.max(other.0), one.1.min(other.1))));
        Self(overlaps.filter(|(first, beyond)| first < beyond).collect())
    }

    pub fn or(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self.0.sort();
        self.0.dedup_by(|next, stretch| {
            let joins = next.0 <= stretch.1;
            if joins {
                stretch.1 = stretch.1.max(next.1);
            }
            joins
        });
        self
    }

    /// True if all of these versions are among `wanted`, false if none is, and otherwise unknown.
    pub fn satisfies(&self, wanted: &Self) -> Option<bool> {
        let both = self.and(wanted);
        if self.is_empty() {
            None
        } else if both.is_empty() {
            Some(false)
        } else {
            (both.0 == self.0).then_some(true)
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
    Compatible,
}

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
    pub lifts_cap: bool,
}

impl Clause {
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
        let (version, precision) = Version::with_precision(number)?;
        let number = Span::new(start + text.len() - number.trim_start_matches(['v', 'V']).len(), start + text.len());
        Some(Self { comparison, version, precision, operator: Span::new(start, start + operator.len()), number })
    }

    fn range(&self) -> Range {
        let (at, after) =
            (self.version, if self.version.is_release { self.version.next(3) } else { self.version.truncated(3) });
        Range(match self.comparison {
            Comparison::Exactly => vec![(at, after)],
            Comparison::Not => vec![(Version::ZERO, at), (after, Version::BEYOND)],
            Comparison::Above => vec![(after, Version::BEYOND)],
            Comparison::AtLeast => vec![(at, Version::BEYOND)],
            Comparison::Below => vec![(Version::ZERO, at)],
            Comparison::AtMost => vec![(Version::ZERO, after)],
            Comparison::Compatible => vec![(at, at.next((self.precision - 1).max(1)))],
        })
    }

    fn is_floor(&self) -> bool {
        !matches!(self.comparison, Comparison::Not | Comparison::Below | Comparison::AtMost)
    }
}

impl<'t> Constraint<'t> {
    pub fn parse(text: &'t str) -> Option<Self> {
        let mut start = 0;
        let clause = |part: &str| {
            start += part.len() + 1;
            Clause::parse(part, start - part.len() - 1)
        };
        Some(Self { text, clauses: text.split(',').map(clause).collect::<Option<_>>()? })
    }

    pub fn range(&self) -> Range {
        self.clauses.iter().fold(Range::any(), |range, clause| range.and(&clause.range()))
    }

    /// The same as `required_version` reads it, where `~> 1` has no upper limit.
    pub fn range_of_terraform(&self) -> Range {
        self.clauses.iter().fold(Range::any(), |range, clause| match clause {
            Clause { comparison: Comparison::Compatible, precision: 1, version, .. } => {
                range.and(&Range(vec![(*version, Version::BEYOND)]))
            }
            _ => range.and(&clause.range()),
        })
    }

    /// Raises the lower bound to `to`, in the constraint's own style. `None` if it rules `to` out by name.
    pub fn raised(&self, to: &str) -> Option<Raised> {
        let (target, _) = Version::with_precision(to)?;
        if self.clauses.iter().any(|clause| clause.is_floor() && clause.version > target) {
            return Some(Raised { text: self.text.to_owned(), lifts_cap: false });
        }
        let (mut edits, mut lifts_cap) = (Vec::new(), false);
        for clause in &self.clauses {
            let floor = target.truncated(clause.precision);
            let exact = if floor == target {
                floor.written(clause.precision)
            } else {
                to.trim_start_matches(['v', 'V']).to_owned()
            };
            let number = match clause.comparison {
                Comparison::Not if clause.version == target => return None,
                Comparison::Exactly | Comparison::AtMost if clause.version < target => exact,
                Comparison::Below if clause.version <= target => target.next(1).written(clause.precision),
                Comparison::Above if floor == target => {
                    edits.push(Edit::replace(clause.operator, ">="));
                    exact
                }
                Comparison::Above | Comparison::AtLeast | Comparison::Compatible if clause.version < floor => {
                    if target.is_release { floor.written(clause.precision) } else { exact }
                }
                _ => continue,
            };
            lifts_cap |= !clause.is_floor();
            edits.push(Edit::replace(clause.number, number));
        }
        if !self.clauses.iter().any(Clause::is_floor) {
            edits.push(Edit::insert(0, format!(">= {}, ", target.written(self.clauses.first()?.precision.max(2)))));
        }
        Some(Raised { text: Patch::new(edits)?.apply(self.text), lifts_cap })
    }
}
