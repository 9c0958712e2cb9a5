mod pattern;
mod syntax;
mod terraform;
mod text;
