//! When a tuple does as well as a list, and an object as well as a map.
//!
//! ```hcl
//! zone  = local.zones[count.index]    # the same for ["a", "b"] and for tolist(["a", "b"])
//! input = local.zones                 # not the same: `terraform_data` stores the type too
//! ```

use super::types::Type;
use crate::syntax::{Kind, Node};
use crate::terraform::fuel::Fuel;
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, Module, block};

impl<'a> Module<'a> {
    /// The list or map type to which a value converts with every element left as it is.
    pub fn collection_type(self, value: Node<'a>) -> Option<Type<'a>> {
        self.as_collection(value, &Fuel::new())
    }

    fn as_collection(self, value: Node<'a>, fuel: &Fuel) -> Option<Type<'a>> {
        let value = value.peeled();
        if let Some(used) = Reference::exactly(value).filter(|used| used.address.kind == AddressKind::Local) {
            fuel.spend()?;
            return self.as_collection(self.local(&used.address.name)?, fuel);
        }
        if matches!(value.function(), Some("merge" | "concat")) {
            let mut parts = value.arguments().map(|argument| self.as_collection(argument, fuel));
            let first = parts.next()??;
            return parts.all(|other| other.as_ref() == Some(&first)).then_some(first);
        }
        let whole = self.type_of(value);
        let element = match (value.as_for(), value.base().filter(|base| base.kind().is_splat())) {
            (Some(each), _) if !each.is_grouped => self.type_of(each.value),
            (_, Some(splat)) if self.is_plain_string(self.instance_of(splat)?, value.name()) => Type::String,
            _ => whole.member(None),
        };
        match whole {
            _ if !element.is_primitive() => None,
            Type::List(_) | Type::Tuple(_) => Some(Type::List(Box::new(element))),
            Type::Map(_) | Type::Object(_) => Some(Type::Map(Box::new(element))),
            _ => None,
        }
    }

    /// False if the code around `used` is seen to do the same with a tuple as with a list, or an object as with a map.
    pub fn minds_collection_type(self, used: Node<'a>) -> bool {
        self.minds(used, Seen::Whole, &Fuel::new())
    }

    fn minds(self, used: Node<'a>, seen: Seen, fuel: &Fuel) -> bool {
        let used = used.with_wrappers();
        let Some(outer) = used.parent() else { return true };
        if let Some(local) = Address::of(outer) {
            let mut readers = self.references(&local).into_iter();
            return fuel.spend().is_none() || readers.any(|reader| self.minds(reader, seen, fuel));
        }
        if outer.kind() == Kind::Attribute && outer.parent_block().is_some() {
            if outer.name() == "for_each" {
                return seen == Seen::Mixed || !is_repeater(outer);
            }
            return !self.converts_arguments(outer.top());
        }
        let is_arm = outer.as_conditional().is_some_and(|choice| choice.condition != used);
        if is_arm || matches!(outer.function(), Some("merge" | "concat" | "try" | "coalescelist")) {
            return self.minds(outer, Seen::Mixed, fuel);
        }
        let takes_elements = used.next_step().is_some_and(|step| !step.kind().is_splat())
            || reference::collection(outer) == Some(used)
            || matches!(outer.function(), Some("element" | "contains" | "toset"));
        if matches!(outer.function(), Some("length" | "join")) {
            return false;
        }
        !takes_elements || seen == Seen::Mixed
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Whole,
    /// It has been put together with other values, whose elements its type may have had converted.
    Mixed,
}

fn is_repeater(for_each: Node<'_>) -> bool {
    for_each.parent_block().is_some_and(|owner| owner == owner.top() || block::is_dynamic(owner))
}
