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

    fn fill(&self, holes: &Holes<'_>) -> Result<String, String> {
        match self {
            Self::Name(name) => Ok(name.clone()),
            Self::Hole(hole) => match holes.get(hole) {
                Some(Value::Code(node)) => Ok(node.string().map_or_else(|| node.text().to_owned(), Into::into)),
                Some(Value::Text(name) | Value::Name(name)) => Ok(name.clone()),
                _ => Err(format!("`${hole}` holds no name")),
            },
            Self::AnyDepth => Err("`$$_` names no single place".to_owned()),
        }
    }
}

impl Path {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let mut segments = Vec::new();
        let mut offset = 0;
        for part in text.split('.') {
            segments.push(match part.strip_prefix('$') {
                Some("$_") => Segment::AnyDepth,
                Some(hole) if syntax::is_identifier(hole) => Segment::Hole(hole.to_owned()),
                None if syntax::is_identifier(part) => Segment::Name(part.to_owned()),
                _ => return Err(SyntaxError::new(offset, "a path is names and holes joined by dots")),
            });
            offset += part.len() + 1;
        }
        Ok(Self(segments))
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
        let path = self.0.iter().map(|segment| segment.fill(holes)).collect::<Result<Vec<_>, _>>()?.join(".");
        if let Some(name) = path.split('.').find(|name| !syntax::is_identifier(name)) {
            return Err(format!("{} is not a valid name", syntax::quote(name)));
        }
        Ok(path.split('.').map(str::to_owned).collect())
    }
}
