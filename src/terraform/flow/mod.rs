//! Where a value goes, where it comes from, and what changes it on its way.
//!
//! Forwards, [`readers`] finds what reads one attribute of an object, and [`consumers`] the resources that take any value
//! from it. Backwards, [`origins`] finds what a value is made from. At a module's border, a variable converts its value,
//! fills in a default and may mark it: `received.rs` says how.

mod arms;
mod collections;
mod constant;
mod dependencies;
mod facts;
mod forward;
mod holder;
mod identity;
mod ingredients;
mod keys;
mod maps;
mod marks;
mod origins;
mod pickers;
mod readers;
mod received;
mod rivals;
mod types;

pub(crate) use arms::{is_chosen, is_ever};
pub(crate) use dependencies::{
    Declared, awaited, deferrals, is_known_before_apply, may_read_data, needs, refers_to, resources_behind, upstream,
};
pub(crate) use identity::is_last_segment;
pub(crate) use ingredients::ingredients;
pub(crate) use keys::{InstanceKeys, instance_keys};
pub(crate) use maps::map_parts;
pub(super) use marks::Tracker as MarkTracker;
pub(crate) use marks::{Mark, Marked};
pub(crate) use origins::{Origin, origins};
pub(crate) use pickers::{Picker, pickers};
pub(crate) use readers::{Consumer, Reader, ReaderKind, consumers, consumers_of_value, readers, whole_uses};
pub(super) use readers::{Start, readers_from};
pub(crate) use received::{Conversion, Received};
pub(crate) use rivals::{Link, attached, may_exist, rivals};
pub(crate) use types::Type;
