//! Tells which object that has gone since a commit is which that is new, and so which `moved` blocks are missing.
//!
//! Both commits are evaluated from one module down (`world`, `expression`, `term`). The instances that only one has
//! (`census`) are described (`portrait`) and paired (`matching`). Those pairs then count as recorded (`records`), and it
//! all runs again until nothing more pairs up. What is left may be worth a finding (`doubts`).

mod builtins;
mod census;
mod doubts;
mod expression;
mod instance;
mod matching;
pub(crate) mod plan;
mod portrait;
mod records;
mod term;
mod traits;
mod world;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use census::Census;
pub(crate) use instance::Instance;
use instance::{Key, Step};
use records::{Ledger, Records};
use term::{Fingerprint, fingerprint};
pub(crate) use traits::Traits;
use world::{Inputs, MAX_CALL_DEPTH, View};

use super::history::History;
use super::{Call, FolderId, Module};
use crate::syntax::Document;

/// Each round goes one call deeper, or one reference further from a pair that only its place has settled.
const MAX_ROUNDS: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Move {
    pub from: Instance,
    pub to: Instance,
}

/// An object that has gone, and one like it that has come.
#[derive(Clone)]
pub(crate) struct Doubt {
    pub old: Instance,
    pub new: Instance,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    /// They differ, or several could pair up.
    Unsure,
    /// The move needs keys that are out of sight.
    Keys,
    /// The provider cannot move an object between their types.
    Type,
    /// The new one is a call of a module from elsewhere.
    OutOfSight,
}

#[derive(Default)]
pub(crate) struct Pairing {
    pub moves: Vec<Move>,
    /// These hold if the module's variables have their defaults.
    pub presumed: Vec<Move>,
    /// Those that Terraform makes by itself.
    implied: Vec<Move>,
    doubts: Vec<Doubt>,
    /// Whether something has gone without a pair.
    has_losses: bool,
    is_too_large: bool,
}

/// Pairings by the code that they are of. Every caller of a module asks for the same one.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<Fingerprint, Arc<Pairing>>>);

/// A comparison of one module with its past.
#[derive(Clone, Copy)]
pub(crate) struct Comparison<'c, 'a> {
    pub history: History<'a>,
    pub traits: &'c Traits,
}

impl Move {
    /// Terraform moves a resource to and from `[0]` by itself, unless a `moved` block names that resource.
    fn is_implied(&self) -> bool {
        let keys = [self.from.key(), self.to.key()];
        !self.from.is_call()
            && self.from.whole() == self.to.whole()
            && keys.contains(&&Key::None)
            && keys.contains(&&Key::Index(0))
    }

    pub fn changes_type(&self) -> bool {
        self.from.last().map(|block| &block.type_name) != self.to.last().map(|block| &block.type_name)
    }
}

impl<'a> Comparison<'_, 'a> {
    fn of(self, module: Module<'a>) -> Option<Self> {
        let earlier = self.history.then.overlay;
        let then = earlier.module(earlier.repository().folder_at(module.path())?);
        Some(Self { history: History { now: module, then }, ..self })
    }

    pub fn pairing(self) -> Arc<Pairing> {
        self.pairing_at(0)
    }

    fn pairing_at(self, depth: usize) -> Arc<Pairing> {
        let History { now, then } = self.history;
        let pairing = now.remembered(&format!("pairing by {}", self.traits.print), || {
            if depth > MAX_CALL_DEPTH || self.history.is_unchanged() {
                return Arc::default();
            }
            let code: Vec<_> =
                now.transitive_callees().into_iter().flat_map(Module::documents).map(Document::text).collect();
            let key = fingerprint((now.path(), self.traits.print, code));
            let cache = || then.overlay.repository().pairings.0.lock().unwrap_or_else(PoisonError::into_inner);
            let known = cache().get(&key).cloned();
            let pairing =
                known.unwrap_or_else(|| Arc::new(self.left_to_callees(depth).unwrap_or_else(|| self.work_out(depth))));
            cache().insert(key, pairing.clone());
            pairing
        });
        if pairing.is_too_large {
            now.overlay.report_limit(
                now,
                "it has too many instances to compare with the earlier commit; check its plan for missing moves"
                    .to_owned(),
            );
        }
        Arc::clone(&pairing)
    }

    /// A module whose own code is what it was has nothing to add, unless a module that it calls has doubts, or has lost
    /// something that another may have gained.
    fn left_to_callees(self, depth: usize) -> Option<Pairing> {
        if !self.history.has_same_code() {
            return None;
        }
        let mut changed = HashSet::new();
        let mut has_losses = false;
        for call in self.history.now.calls() {
            let inner = self.of(call.callee)?;
            if !inner.history.is_unchanged() && changed.insert(call.callee.id) {
                let pairing = inner.pairing_at(depth + 1);
                if !pairing.doubts.is_empty() || !pairing.presumed.is_empty() {
                    return None;
                }
                has_losses |= pairing.has_losses;
            }
        }
        let is_same_calls = self.history.now.calls().len() == self.history.then.calls().len();
        (is_same_calls && (!has_losses || changed.len() < 2)).then(|| Pairing { has_losses, ..Pairing::default() })
    }

    fn work_out(self, depth: usize) -> Pairing {
        let mut ledger = Ledger::of(self.history.now);
        let mut pairing = self.rounds(&mut ledger, Inputs::Any, depth);
        if !pairing.doubts.is_empty() {
            pairing.presumed = self.rounds(&mut ledger, Inputs::Defaults, depth).moves;
            let settled: HashSet<_> = pairing.presumed.iter().map(|one| one.from.in_code()).collect();
            pairing.doubts.retain(|doubt| !doubt.old.in_code().prefixes().any(|start| settled.contains(&start)));
        }
        // A block that has a new name within a called module needs its move there, for callers out of sight too.
        let is_callees = |one: &Move| {
            let (from, to) = (one.from.after(1), one.to.after(1));
            one.from.prefix(1) == one.to.prefix(1)
                && from.in_code() != to.in_code()
                && from.key() == to.key()
                && self.callee(&one.from).is_some_and(|inner| inner.is_concerned_with(&from.in_code(), depth + 1))
        };
        pairing.moves.retain(|one| !is_callees(one));
        pairing.presumed.retain(|one| !is_callees(one));
        pairing
    }

    /// The comparison of the local module that an address leads into.
    fn callee(self, address: &Instance) -> Option<Self> {
        self.of(self.history.now.call_named(&address.calls().first()?.block.name)?.callee)
    }

    fn rounds(self, ledger: &mut Ledger, inputs: Inputs, depth: usize) -> Pairing {
        let Self { history, traits, .. } = self;
        // What a called module can settle by itself is written there, for all its callers.
        let open = |id: FolderId| {
            let callee = history.now.overlay.module(id);
            let mut ledger = Ledger::of(callee);
            let pairing = self.of(callee).map(|inner| inner.pairing_at(depth + 1)).unwrap_or_default();
            for one in pairing.moves.iter().chain(&pairing.implied) {
                ledger.add(one);
            }
            ledger
        };
        let mut pairing = Pairing::default();
        for round in 0..=MAX_ROUNDS {
            let records = Records::new(history.now, ledger.clone(), &open);
            let Some(census) = Census::take(View { history, traits, records: &records, inputs }) else {
                pairing.is_too_large = true;
                break;
            };
            let mut pairs = matching::resources(&census);
            let calls = matching::calls(&census, &pairs);
            let mut moves = matching::moves(&census, &calls, traits);
            if moves.is_empty() {
                moves = matching::moves(&census, &pairs, traits);
            }
            if moves.is_empty() || round == MAX_ROUNDS {
                pairs.extend(calls);
                pairing.has_losses = !census.gone.is_empty();
                pairing.doubts = doubts::doubts(&census, &pairs, traits);
                break;
            }
            for one in &moves {
                ledger.add(one);
            }
            pairing.moves.extend(moves);
        }
        let explicit = history.now.moves().chain(pairing.moves.iter().filter(|one| !one.is_implied()).cloned());
        let named: HashSet<_> = explicit.flat_map(|one| [one.from.whole(), one.to.whole()]).collect();
        pairing.implied =
            pairing.moves.extract_if(.., |one| one.is_implied() && !named.contains(&one.from.whole())).collect();
        pairing
    }

    /// The blocks that moves which are new since the commit start in, with the calls around them.
    fn attended(self) -> Rc<HashSet<Instance>> {
        let History { now, then } = self.history;
        now.remembered(&format!("attended by {}", self.traits.print), || {
            let older: HashSet<_> = then.moves().map(|one| one.from).collect();
            let pairing = self.pairing();
            let written = now.moves().filter(|one| !older.contains(&one.from));
            let all = written.chain(pairing.moves.iter().chain(&pairing.presumed).cloned());
            all.flat_map(|one| one.from.in_code().prefixes().collect::<Vec<_>>()).collect()
        })
    }

    /// The doubts that this module is the one to report.
    pub fn doubts(self) -> Vec<Doubt> {
        let now = self.history.now;
        let mut doubts = self.pairing().doubts.clone();
        doubts.retain(|doubt| {
            let block = doubt.old.in_code();
            // Where keys or contents are out of sight, moves that someone has written for the block are taken on trust.
            let is_in_sight = doubt.cause == Cause::Unsure && !doubt.old.is_call();
            if !is_in_sight && self.attended().contains(&block) {
                return false;
            }
            if self.callee(&block).is_some_and(|inner| inner.is_concerned_with(&block.after(1), 0)) {
                return false;
            }
            let callers = now.callers();
            callers.is_empty() || !callers.into_iter().all(|call| self.is_settled_by(call, &block))
        });
        doubts
    }

    fn is_concerned_with(self, block: &Instance, depth: usize) -> bool {
        let now = self.history.now;
        let doubted = now.remembered(&format!("doubted by {}", self.traits.print), || {
            let pairing = self.pairing_at(depth);
            let presumed = pairing.presumed.iter().map(|one| one.from.in_code());
            pairing.doubts.iter().map(|doubt| doubt.old.in_code()).chain(presumed).collect::<HashSet<_>>()
        });
        block.prefixes().any(|start| doubted.contains(&start))
    }

    /// Whether a caller, which sees the arguments, has moves for a block of this module and no doubts about it.
    fn is_settled_by(self, call: Call<'a>, block: &Instance) -> bool {
        let outer = Instance([&[Step { block: call.address(), key: Key::None }], &block.0[..]].concat());
        self.of(call.caller)
            .is_some_and(|caller| caller.attended().contains(&outer) && !caller.is_concerned_with(&outer, 0))
    }
}
