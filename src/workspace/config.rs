//! `tfmod.toml`.

use std::collections::BTreeMap;
use std::ops::Range as Offsets;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::{Exclusion, Workspace, listing};
use crate::codemod::{Catalogue, Chosen, Codemod, Request};
use crate::finding::{Failure, Location};
use crate::terraform::Range;
use crate::text::Lines;

const DEFAULT: &str = "recommended";

pub(super) const NAME: &str = "tfmod.toml";

/// What tfmod does in this folder and below. Flags win over it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "tfmod.toml")]
struct ConfigFile {
    /// What to run when `-c` is not given: names of built-ins, and `.toml` files or folders, relative to this file.
    #[schemars(with = "Option<Vec<String>>")]
    codemods: Option<Vec<Spanned<String>>>,
    /// Codemods to leave out of the recipes that are run.
    #[serde(default)]
    skip: Vec<String>,
    /// Files to leave alone, written as in a `.gitignore` beside this file.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    exclude: Vec<Spanned<String>>,
    /// The versions in use, by provider or `terraform`, for modules whose constraints do not say.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    target: BTreeMap<String, Spanned<String>>,
    /// The values of parameters, by codemod.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, BTreeMap<String, serde_json::Value>>")]
    set: BTreeMap<String, toml::Table>,
}

#[derive(Default)]
pub(crate) struct Config {
    pub folder: PathBuf,
    pub codemods: Option<Vec<Arc<Codemod>>>,
    pub skip: Vec<String>,
    pub exclusions: Vec<Exclusion>,
    pub targets: Vec<Target>,
    pub settings: BTreeMap<String, toml::Table>,
}

/// The versions of a provider, or of Terraform, that the user says are in use.
#[derive(Clone)]
pub(crate) struct Target {
    pub name: String,
    pub versions: Range,
}

impl Target {
    pub fn new(name: &str, version: &str) -> Result<Self, String> {
        let versions =
            Range::series(version).ok_or_else(|| format!("`{version}` is not a version such as 6 or 5.40"))?;
        Ok(Self { name: name.rsplit('/').next().unwrap_or(name).to_owned(), versions })
    }
}

impl Config {
    #[cfg(test)]
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(ConfigFile)
    }

    /// What to run here. Codemods that the user has `named` take the place of this file's.
    pub fn request_of(&self, catalogue: &Catalogue, named: &[Arc<Codemod>]) -> Result<Request, Failure> {
        let is_named = !named.is_empty();
        let codemods = match &self.codemods {
            _ if is_named => named.to_vec(),
            Some(codemods) => codemods.clone(),
            None => catalogue.load(DEFAULT, Path::new(""))?,
        };
        let is_skipped = |name: &&String| !named.iter().any(|codemod| *codemod.name == ***name);
        Ok(Request {
            codemods: codemods.into_iter().map(|codemod| Chosen { codemod, is_named }).collect(),
            flags: Vec::new(),
            settings: self.settings.clone(),
            settings_folder: self.folder.clone(),
            skip: self.skip.iter().filter(is_skipped).cloned().collect(),
        })
    }

    pub fn load(file: &Path, workspace: &Workspace, catalogue: &Catalogue) -> Result<Self, Failure> {
        let shown: Arc<str> = file.to_string_lossy().into();
        let in_file = |message: &str| Failure::In(shown.clone(), message.to_owned());
        let folder = file.parent().unwrap_or(file);
        let bounds = if folder.starts_with(&workspace.repo_root) { &workspace.repo_root } else { folder };
        if leads_outside(file, bounds) {
            return Err(in_file("this is a link out of the repository"));
        }
        let bytes = listing::read(file).map_err(|problem| in_file(&problem))?;
        let text = String::from_utf8(bytes).map_err(|_| in_file("this file is not UTF-8, as TOML must be"))?;
        let at = |span: Offsets<usize>, message: String| {
            Failure::At(Location::new(shown.clone(), &text, &Lines::new(&text), span.into()), message)
        };
        let written: ConfigFile = toml::from_str(&text)
            .map_err(|error| at(error.span().unwrap_or_default(), error.message().trim_end().to_owned()))?;

        let load = |reference: &Spanned<String>| {
            if leads_outside(&folder.join(reference.get_ref()), bounds) {
                return Err(at(reference.span(), "this leads out of the repository; give it with -c".to_owned()));
            }
            catalogue.load(reference.get_ref(), folder).map_err(|failure| match failure {
                Failure::General(message) => at(reference.span(), message),
                failure => failure,
            })
        };
        let load_all = |references: &Vec<_>| references.iter().map(load).collect::<Result<Vec<_>, _>>();
        let exclusion =
            |glob: &Spanned<String>| Exclusion::new(glob.get_ref(), folder).map_err(|problem| at(glob.span(), problem));
        let target = |(name, version): (&String, &Spanned<String>)| {
            Target::new(name, version.get_ref()).map_err(|problem| at(version.span(), problem))
        };
        Ok(Self {
            folder: folder.to_owned(),
            codemods: written.codemods.as_ref().map(load_all).transpose()?.map(|lists| lists.concat()),
            exclusions: written.exclude.iter().map(exclusion).collect::<Result<_, _>>()?,
            targets: written.target.iter().map(target).collect::<Result<_, _>>()?,
            skip: written.skip,
            settings: written.set,
        })
    }
}

/// Whether a file, or anything in a folder, lies outside `bounds`. A cloned repository must not be able to have the
/// rest of the disk read and quoted in errors.
fn leads_outside(place: &Path, bounds: &Path) -> bool {
    let is_outside = |place: &Path| dunce::canonicalize(place).is_ok_and(|real| !real.starts_with(bounds));
    let entries = || ignore::WalkBuilder::new(place).standard_filters(false).build().flatten();
    is_outside(place) || (place.is_dir() && entries().any(|entry| entry.path_is_symlink() && is_outside(entry.path())))
}
