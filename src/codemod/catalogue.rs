//! Finds codemods: the built-ins, which are read only when asked for, and users' files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use include_dir::{Dir, include_dir};

use super::source::Source;
use super::{Codemod, disk};
use crate::finding::Failure;
use crate::terraform::paths;
use crate::text;

static BUILT_INS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/codemods");

const EXTENSION: &str = ".toml";
/// A file that codemods include, and that is none itself.
const DATA_EXTENSION: &str = ".data.toml";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    BuiltIn(PathBuf),
    File(PathBuf),
}

#[derive(Default)]
pub(crate) struct Catalogue {
    loaded: Mutex<HashMap<Origin, Arc<Codemod>>>,
}

impl Origin {
    pub fn read(&self) -> Result<Source, Failure> {
        let (Self::BuiltIn(path) | Self::File(path)) = self;
        let shown = path.to_string_lossy();
        let text = match self {
            Self::BuiltIn(path) => BUILT_INS
                .get_file(path)
                .and_then(|file| file.contents_utf8())
                .map(str::to_owned)
                .ok_or_else(|| "no such built-in file".to_owned()),
            Self::File(path) => disk::read(path),
        };
        text.map(|text| Source::new(shown.trim_start_matches("./"), &text))
            .map_err(|cause| Failure::In(shown.into(), cause))
    }

    /// The file at a path relative to this one.
    pub fn beside(&self, name: &str) -> Result<Self, Failure> {
        Ok(match self {
            Self::BuiltIn(path) => {
                Self::BuiltIn(paths::join(paths::parent(&path.to_string_lossy()), name).unwrap_or_default().into())
            }
            Self::File(_) if !name.ends_with(EXTENSION) => {
                return Err(Failure::General(format!("{name} is not a `.toml` file")));
            }
            Self::File(path) => Self::File(disk::confined(&path.with_file_name(""), name).map_err(Failure::General)?),
        })
    }

    /// A file's name is its path below the nearest `codemods` folder, or else its stem.
    fn name(&self) -> String {
        let (Self::BuiltIn(path) | Self::File(path)) = self;
        let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
        let below_codemods = parts.iter().rposition(|part| part == "codemods").map(|position| position + 1);
        let start =
            below_codemods.unwrap_or(if matches!(self, Self::BuiltIn(_)) { 0 } else { parts.len().saturating_sub(1) });
        let name = parts[start..].join("/");
        name.strip_suffix(EXTENSION).unwrap_or(&name).to_owned()
    }

    fn identity(&self) -> Self {
        match self {
            Self::File(path) => Self::File(dunce::canonicalize(path).unwrap_or_else(|_| path.clone())),
            built_in => built_in.clone(),
        }
    }
}

fn is_codemod(path: &Path) -> bool {
    path.to_str().is_some_and(|path| path.ends_with(EXTENSION) && !path.ends_with(DATA_EXTENSION))
        && !path.ends_with("tfmod.toml")
}

fn built_in(name: &str) -> Option<Origin> {
    let path = PathBuf::from(format!("{name}{EXTENSION}"));
    (is_codemod(&path) && BUILT_INS.get_file(&path).is_some()).then_some(Origin::BuiltIn(path))
}

fn unknown(name: &str) -> Failure {
    let names = Catalogue::built_in_names();
    let mut hint = match names.iter().find(|known| known.rsplit('/').next() == Some(name)) {
        Some(known) => format!("; did you mean `{known}`?"),
        None => text::suggestion(name, &names),
    };
    if hint.is_empty() {
        hint.push_str("; `tfmod list` shows the built-in ones");
    }
    Failure::General(format!("there is no codemod `{name}`{hint}"))
}

/// The codemods in a folder at any depth, in order of path.
fn codemods_in(folder: &Path) -> Result<Vec<Origin>, ignore::Error> {
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).sort_by_file_path(Path::cmp).build();
    let mut origins = Vec::new();
    for entry in walk {
        let path = entry?.into_path();
        if is_codemod(&path) {
            origins.push(Origin::File(path));
        }
    }
    Ok(origins)
}

impl Catalogue {
    pub fn built_in_names() -> Vec<&'static str> {
        let folders = std::iter::once(&BUILT_INS).chain(BUILT_INS.dirs());
        let paths = folders.flat_map(Dir::files).map(|file| file.path()).filter(|path| is_codemod(path));
        let mut names: Vec<_> = paths.filter_map(|path| path.to_str()?.strip_suffix(EXTENSION)).collect();
        names.sort_unstable();
        names
    }

    /// A built-in by name, or else a file or every codemod in a folder, relative to `base`.
    pub fn load(&self, reference: &str, base: &Path) -> Result<Vec<Arc<Codemod>>, Failure> {
        let path = base.join(reference);
        let origins = match built_in(reference) {
            Some(origin) => vec![origin],
            None if path.is_dir() => {
                codemods_in(&path).map_err(|error| Failure::In(reference.into(), error.to_string()))?
            }
            None if reference.ends_with(EXTENSION) => vec![Origin::File(path)],
            None => return Err(unknown(reference)),
        };
        if origins.is_empty() {
            return Err(Failure::In(reference.into(), "this folder holds no codemod".to_owned()));
        }
        origins.iter().map(|origin| self.open(origin, &[])).collect()
    }

    /// A codemod that is in no file, and may use the built-ins.
    pub fn read_text(&self, name: &str, text: &str) -> Result<Arc<Codemod>, Failure> {
        let member = |name: &str| self.open(&built_in(name).ok_or_else(|| unknown(name))?, &[]);
        Codemod::read(name, &Source::new(name, text), &|name| Err(unknown(name)), &member).map(Arc::new)
    }

    /// `users` are the recipes that are being loaded, outermost first.
    fn open(&self, origin: &Origin, users: &[Origin]) -> Result<Arc<Codemod>, Failure> {
        let identity = origin.identity();
        if let Some(known) = self.loaded.lock().ok().and_then(|loaded| loaded.get(&identity).cloned()) {
            return Ok(known);
        }
        if users.contains(&identity) {
            return Err(Failure::General(format!("`{}` comes to use itself here", origin.name())));
        }
        let users = [users, std::slice::from_ref(&identity)].concat();
        let member = |name: &str| {
            let member = if name.ends_with(EXTENSION) {
                origin.beside(name)?
            } else {
                built_in(name).ok_or_else(|| unknown(name))?
            };
            self.open(&member, &users)
        };
        let mut codemod = Codemod::read(&origin.name(), &origin.read()?, &|name| origin.beside(name)?.read(), &member)?;
        if let Origin::File(path) = origin {
            let near = std::env::current_dir().ok().and_then(|current| path.strip_prefix(current).ok());
            codemod.reference = near.unwrap_or(path).to_string_lossy().into();
        }
        let codemod = Arc::new(codemod);
        if let Ok(mut loaded) = self.loaded.lock() {
            loaded.insert(identity, codemod.clone());
        }
        Ok(codemod)
    }
}
