//! Dotted paths with holes, such as `resource.$type.$_.lifecycle`.

use super::{Hole, Holes, Value};
use crate::syntax::{self, SyntaxError};

#[derive(Clone, PartialEq)]
pub(crate) enum Segment {
    Name(String),
    Hole(String),
    /// `$$_`: any number of nested blocks.
    AnyDepth,
}

#[derive(Clone)]
pub(crate) struct Path(Vec<Segment>);

impl Segment {
    pub fn accepts<'a>(&'a self, name: &str, holes: &mut Holes<'a>) -> bool {
        match self {
            Self::Name(wanted) => wanted == name,
            Self::Hole(hole) => hole == Hole::WILDCARD || holes.bind_name(hole, name),
            Self::AnyDepth => true,
        }
    }
}

impl Path {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let mut offset = 0;
        let segment = |part: &str| {
            let start = std::mem::replace(&mut offset, 0);
            offset = start + part.len() + 1;
            match part.strip_prefix('$') {
                Some("$_") => Ok(Segment::AnyDepth),
                Some(hole) if syntax::is_identifier(hole) => Ok(Segment::Hole(hole.to_owned())),
                None if syntax::is_identifier(part) => Ok(Segment::Name(part.to_owned())),
                _ => Err(SyntaxError::new(start, "a path is names and holes joined by dots")),
            }
        };
        text.split('.').map(segment).collect::<Result<_, _>>().map(Self)
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn holes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::Hole(hole) => Some(hole.as_str()),
            _ => None,
        })
    }

    /// The names on the path. A hole may hold several, joined by dots.
    pub fn fill(&self, holes: &Holes<'_>) -> Result<Vec<String>, String> {
        let part = |segment: &Segment| match segment {
            Segment::Name(name) => Ok(name.clone()),
            Segment::Hole(hole) => match holes.get(hole) {
                Some(Value::Code(node)) => Ok(node.string().map_or_else(|| node.text().to_owned(), Into::into)),
                value => {
                    value.and_then(Value::text).map(str::to_owned).ok_or_else(|| format!("`${hole}` holds no name"))
                }
            },
            Segment::AnyDepth => Err("`$$_` names no single place".to_owned()),
        };
        let path = self.0.iter().map(part).collect::<Result<Vec<_>, _>>()?.join(".");
        let name = |name: &str| {
            syntax::is_identifier(name)
                .then(|| name.to_owned())
                .ok_or_else(|| format!("{} is not a valid name", syntax::quote(name)))
        };
        path.split('.').map(name).collect()
    }
}
