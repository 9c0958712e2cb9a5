mod codemod;
mod engine;
mod finding;
mod pattern;
mod syntax;
mod terraform;
mod text;
mod verbs;
