mod pattern;
mod syntax;
mod terraform;
mod text;
mod finding;
mod verbs;
