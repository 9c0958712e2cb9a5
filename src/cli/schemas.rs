//! Keeps `schemas/` equal to the types that it describes. `TFMOD_UPDATE=1 cargo test` rewrites it.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use crate::codemod::Codemod;
use crate::report::json::Report;
use crate::report::status;
use crate::workspace::Config;

#[test]
fn the_schemas_are_current() -> Result<(), Box<dyn Error>> {
    let printed = || schemars::generate::SchemaSettings::default().for_serialize().into_generator();
    for (name, schema) in [
        ("codemod", Codemod::schema()),
        ("config", Config::schema()),
        ("report", printed().into_root_schema_for::<Report<'_>>()),
        ("status", printed().into_root_schema_for::<status::Report<'_>>()),
    ] {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schemas/{name}.json"));
        let text = serde_json::to_string_pretty(&schema)? + "\n";
        if env::var_os("TFMOD_UPDATE").is_some() {
            fs::write(&file, &text)?;
        }
        assert!(fs::read_to_string(&file)? == text, "{} is stale: run `TFMOD_UPDATE=1 cargo test`", file.display());
    }
    Ok(())
}
