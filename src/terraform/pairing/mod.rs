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

use std::collections::HashSet;
use std::rc::Rc;

use census::Census;
pub(crate) use instance::Instance;
use instance::{Key, Step};
use records::{Ledger, Records};
pub(crate) use traits::Traits;
use world::{Inputs, MAX_CALL_DEPTH, View};

use super::history::History;
use super::{Call, FolderId, Module};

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
    doubts: Vec<Doubt>,
}

/// A comparison of one module with its past.
#[derive(Clone, Copy)]
pub(crate) struct Comparison<'c, 'a> {
    pub history: History<'a>,
    pub traits: &'c Traits,
    /// Tells these traits from others, whose answers are remembered apart.
    pub label: &'c str,
}

impl Move {
    /// Terraform moves a resource to and from `[0]` by itself, unless a `moved` block names that resource.
    fn is_implied(&self) -> bool {
        let keys = [self.from.key(), self.to.key()];
        !self.from.is_call() && self.from.whole() == self.to.whole() && keys.contains(&&Key::None) && keys.contains(&&Key::Index(0))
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

    pub fn pairing(self) -> Rc<Pairing> {
        self.pairing_at(0)
    }

    fn pairing_at(self, depth: usize) -> Rc<Pairing> {
        let now = self.history.now;
        now.overlay.remembered(now.id, format!("pairing by {}", self.label), || {
            if depth > MAX_CALL_DEPTH || self.history.is_unchanged() {
                return Pairing::default();
            }
            let mut ledger = Ledger::of(now);
            let mut pairing = self.rounds(&mut ledger, Inputs::Any, depth);
            if !pairing.doubts.is_empty() {
                let presumed = self.rounds(&mut ledger, Inputs::Defaults, depth).moves;
                let settled: HashSet<_> = presumed.iter().map(|one| one.from.in_code()).collect();
                pairing.doubts.retain(|doubt| !doubt.old.in_code().prefixes().any(|start| settled.contains(&start)));
                pairing.presumed = presumed;
            }
            pairing
        })
    }

    fn rounds(self, ledger: &mut Ledger, inputs: Inputs, depth: usize) -> Pairing {
        let Self { history, traits, .. } = self;
        // What a called module can settle by itself is written there, for all its callers.
        let open = |id: FolderId| {
            let callee = history.now.overlay.module(id);
            let mut ledger = Ledger::of(callee);
            for one in self.of(callee).iter().flat_map(|inner| inner.pairing_at(depth + 1).moves.clone()) {
                ledger.add(&one);
            }
            ledger
        };
        let mut pairing = Pairing::default();
        for round in 0..=MAX_ROUNDS {
            let records = Records::new(history.now, ledger.clone(), &open);
            let Some(census) = Census::take(View { history, traits, records: &records, inputs }) else {
                history.now.overlay.report_limit(history.now, "it has too many instances to compare".to_owned());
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
        pairing.moves.retain(|one| !one.is_implied() || named.contains(&one.from.whole()));
        pairing
    }

    /// The blocks that moves which are new since the commit start in, with the calls around them.
    fn attended(self) -> Rc<HashSet<Instance>> {
        let History { now, then } = self.history;
        now.overlay.remembered(now.id, format!("attended by {}", self.label), || {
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
            let callee = block.calls().first().and_then(|step| now.call_named(&step.block.name));
            let inner = callee.and_then(|call| self.of(call.callee));
            if inner.is_some_and(|inner| inner.is_concerned_with(&block.after(1))) {
                return false;
            }
            let callers = now.callers();
            callers.is_empty() || !callers.into_iter().all(|call| self.is_settled_by(call, &block))
        });
        doubts
    }

    fn is_concerned_with(self, block: &Instance) -> bool {
        let now = self.history.now;
        let doubted = now.overlay.remembered(now.id, format!("doubted by {}", self.label), || {
            let pairing = self.pairing();
            let presumed = pairing.presumed.iter().map(|one| one.from.in_code());
            pairing.doubts.iter().map(|doubt| doubt.old.in_code()).chain(presumed).collect::<HashSet<_>>()
        });
        doubted.contains(block)
    }

    /// Whether a caller, which sees the arguments, has moves for a block of this module and no doubts about it.
    fn is_settled_by(self, call: Call<'a>, block: &Instance) -> bool {
        let outer = Instance([&[Step { block: call.address(), key: Key::None }], &block.0[..]].concat());
        self.of(call.caller).is_some_and(|caller| caller.attended().contains(&outer) && !caller.is_concerned_with(&outer))
    }
}
