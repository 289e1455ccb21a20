//! The table of the theories' deducers.

use super::bits::{BitDeducer, BoolLayout};
use super::combined::CombinedDeducer;
use super::ints::IntDeducer;
use super::text::StringDeducer;
use super::{Deducer, LookupDeducer};
use crate::search::bank::Bank;
use crate::theory::Sort;

/// The integer deducer builds constants up to this magnitude from those in the grammar.
const MAX_BUILT_CONSTANT: i64 = 256;

struct Registration {
    /// The deducer is created if the grammar has one of these sorts that no earlier one takes.
    is_triggered_by: fn(Sort) -> bool,
    takes_sort: fn(Sort) -> bool,
    create_deducer: fn(&Bank) -> Box<dyn Deducer>,
}

const REGISTRATIONS: &[Registration] = &[
    Registration {
        is_triggered_by: |sort| sort == Sort::String,
        takes_sort: |sort| matches!(sort, Sort::String | Sort::Int | Sort::Bool),
        create_deducer: |bank| Box::new(StringDeducer::new(bank)),
    },
    Registration {
        is_triggered_by: |sort| sort == Sort::Int,
        takes_sort: |sort| matches!(sort, Sort::Int | Sort::Bool),
        create_deducer: |_| Box::new(IntDeducer::new(MAX_BUILT_CONSTANT)),
    },
    Registration {
        is_triggered_by: |sort| matches!(sort, Sort::BitVec(..=64)),
        takes_sort: |sort| matches!(sort, Sort::BitVec(..=64) | Sort::Bool),
        create_deducer: |bank| Box::new(BitDeducer::new(bank, BoolLayout::Rows)),
    },
];

/// Creates the deducers of all the theories in the grammar of `bank`, composed.
pub fn create_deducer(bank: &Bank) -> Box<dyn Deducer> {
    let nonterminals = bank.grammar().nonterminals().map(|(_, nonterminal)| nonterminal);
    let mut sorts: Vec<Sort> = nonterminals
        .filter(|nonterminal| !nonterminal.rules.is_empty())
        .map(|nonterminal| nonterminal.sort)
        .collect();
    let mut deducers = Vec::new();
    for registration in REGISTRATIONS {
        if sorts.iter().any(|&sort| (registration.is_triggered_by)(sort)) {
            sorts.retain(|&sort| !(registration.takes_sort)(sort));
            deducers.push(((registration.create_deducer)(bank), registration.takes_sort));
        }
    }
    if !sorts.is_empty() {
        deducers.push((Box::new(LookupDeducer), |_| true));
    }
    match deducers.len() {
        1 => deducers.remove(0).0,
        _ => Box::new(CombinedDeducer(deducers)),
    }
}
