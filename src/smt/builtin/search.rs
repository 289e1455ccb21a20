//! DPLL(T): converts the circuit to clauses for the SAT solver, and checks its bounds by simplex.
//!
//! A gate gets clauses only for the polarities in which it is used (Plaisted and Greenbaum), so a
//! bound that the formula does not rely on never reaches the simplex.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use batsat::{Callbacks, Lit, SolverInterface, SolverOpts, Theory, TheoryArg, lbool};
use smallvec::SmallVec;

use super::circuit::{Bit, Circuit, Gate, Relation};
use super::simplex::{Bound, Conflict, DeltaRational, Side, Simplex};
use crate::runtime::{CancellationFlag, Work, WorkBudget, tuning};
use crate::theory::Rational;

const LITERAL_WORK: Work = 70;
const BACKJUMP_WORK: Work = 2_000;
/// The SAT solver keeps at least this many learned clauses.
const MIN_LEARNED_CLAUSES: i32 = 4_000;

#[derive(Clone, Default)]
struct Interrupt(Arc<AtomicBool>);

impl Callbacks for Interrupt {
    fn stop(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// The theory solver that the SAT solver calls.
#[derive(Default)]
struct BoundChecker {
    simplex: Simplex,
    /// The bounds that each literal asserts, by literal index.
    bounds: Vec<Vec<(usize, Side, Bound)>>,
    /// The length of the prefix of the SAT solver's trail that is asserted.
    asserted_count: usize,
    /// `asserted_count` and the simplex checkpoint at the start of each decision level.
    levels: Vec<(usize, usize)>,
    work_limit: Work,
    stop: CancellationFlag,
    interrupt: Interrupt,
}

impl BoundChecker {
    fn assert_trail(&mut self, trail: &[Lit]) -> Result<bool, Conflict> {
        for literal in &trail[std::mem::replace(&mut self.asserted_count, trail.len())..] {
            self.simplex.work += LITERAL_WORK;
            for (index, side, bound) in
                self.bounds.get(literal.idx() as usize).into_iter().flatten()
            {
                self.simplex.assert_bound(*index, *side, bound)?;
            }
        }
        self.simplex.restore_feasibility(self.work_limit)
    }
}

impl Theory for BoundChecker {
    fn partial_check(&mut self, solver: &mut TheoryArg) {
        let result = self.assert_trail(solver.model());
        if result == Ok(false) || self.simplex.work > self.work_limit || self.stop.is_raised() {
            self.interrupt.0.store(true, Relaxed);
        }
        if let Err(conflict) = result {
            let clause: Vec<Lit> = conflict.into_iter().map(|literal| !literal).collect();
            solver.raise_conflict(&clause, false);
        }
    }

    /// `partial_check` has already seen the whole trail.
    fn final_check(&mut self, _: &mut TheoryArg) {}

    fn create_level(&mut self) {
        self.levels.push((self.asserted_count, self.simplex.create_checkpoint()));
    }

    fn pop_levels(&mut self, count: usize) {
        let level = self.levels.len() - count;
        let (asserted_count, checkpoint) = self.levels[level];
        self.levels.truncate(level);
        self.asserted_count = asserted_count;
        self.simplex.rollback_to(checkpoint);
        self.simplex.work += BACKJUMP_WORK;
    }

    fn n_levels(&self) -> usize {
        self.levels.len()
    }

    /// No literal is propagated.
    fn explain_propagation(&mut self, _: Lit) -> &[Lit] {
        &[]
    }
}

pub struct Search {
    pub circuit: Circuit,
    sat: batsat::Solver<Interrupt>,
    checker: BoundChecker,
    /// For each gate, its literal and whether each polarity has its clauses.
    literals: Vec<Option<(Lit, [bool; 2])>>,
    /// The bits that are used but have no clauses yet.
    pending: Vec<(Bit, Lit)>,
    clause_buffer: Vec<Lit>,
    charged_work: Work,
}

impl Search {
    pub fn new() -> Search {
        let checker = BoundChecker::default();
        let options = SolverOpts { min_learnts_lim: MIN_LEARNED_CLAUSES, ..SolverOpts::default() };
        let sat = batsat::Solver::new(options, checker.interrupt.clone());
        let (literals, pending, clause_buffer) = Default::default();
        let circuit = Circuit::new();
        Search { circuit, sat, checker, literals, pending, clause_buffer, charged_work: 0 }
    }

    pub fn simplex(&self) -> &Simplex {
        &self.checker.simplex
    }

    pub fn simplex_mut(&mut self) -> &mut Simplex {
        &mut self.checker.simplex
    }

    /// Builds the bit for `relation` between the variable at `index` and `value`.
    pub fn build_bound(&mut self, index: usize, relation: Relation, value: Rational) -> Bit {
        let is_integer = self.simplex().variables[index].is_integer;
        let mut intern =
            |relation, value| self.circuit.intern_gate(Gate::Bound(index, relation, value));
        match relation {
            Relation::AtMost if is_integer => intern(relation, value.floor().into()),
            Relation::AtLeast if is_integer => !intern(
                Relation::AtMost,
                Rational::from(-1).subtract(&value.negate().floor().into()),
            ),
            Relation::Equal if is_integer && !value.is_integer() => Bit::FALSE,
            _ => intern(relation, value),
        }
    }

    /// Returns a literal that implies `bit`. The SAT solver first tries the polarity that was first
    /// requested as false.
    pub fn request_literal(&mut self, bit: Bit) -> Lit {
        if self.literals.len() <= bit.gate_index() {
            self.literals.resize(self.circuit.gate_count(), None);
        }
        let (positive, is_defined) = self.literals[bit.gate_index()].get_or_insert_with(|| {
            (Lit::new(self.sat.new_var_default(), !bit.is_negated()), [false; 2])
        });
        let literal = if bit.is_negated() { !*positive } else { *positive };
        if !std::mem::replace(&mut is_defined[usize::from(bit.is_negated())], true) {
            self.pending.push((bit, literal));
        }
        literal
    }

    /// Adds the clause that the conjunction of `premises` implies the disjunction of `bits`.
    pub fn add_implication(&mut self, premises: &[Lit], bits: impl IntoIterator<Item = Bit>) {
        let mut clause = std::mem::take(&mut self.clause_buffer);
        clause.clear();
        clause.extend(premises.iter().map(|&premise| !premise));
        clause.extend(bits.into_iter().map(|bit| self.request_literal(bit)));
        self.sat.add_clause_reuse(&mut clause);
        self.checker.simplex.work += tuning::SMT_BUILTIN_CLAUSE_WORK.get();
        self.clause_buffer = clause;
    }

    /// Adds the clauses and bounds by which `literal` implies `bit`.
    fn define_literal(&mut self, bit: Bit, literal: Lit) {
        let is_negated = bit.is_negated();
        let clauses: SmallVec<[Bit; 2], 4> = match self.circuit.get_gate(bit).clone() {
            Gate::Input => return,
            Gate::And(inputs) if is_negated => {
                return self.add_implication(&[literal], inputs.into_iter().map(|input| !input));
            }
            Gate::And(inputs) => inputs.into_iter().map(|input| [input; 2]).collect(),
            Gate::Xor(left, right) => {
                let right = right.negate_if(is_negated);
                [[left, right], [!left, !right]].into_iter().collect()
            }
            Gate::Ite(condition, then, otherwise) => [(!condition, then), (condition, otherwise)]
                .into_iter()
                .map(|(other_case, branch)| [other_case, branch.negate_if(is_negated)])
                .collect(),
            Gate::Majority(inputs) => {
                let [first, second, third] = inputs.map(|input| input.negate_if(is_negated));
                [[first, second], [first, third], [second, third]].into_iter().collect()
            }
            Gate::Bound(index, Relation::Equal, value) if is_negated => {
                let sides = [Relation::AtMost, Relation::AtLeast];
                [sides.map(|side| !self.build_bound(index, side, value.clone()))]
                    .into_iter()
                    .collect()
            }
            Gate::Bound(index, relation, value) => {
                return self.attach_bounds(literal, index, relation, value, is_negated);
            }
        };
        clauses.into_iter().for_each(|clause| self.add_implication(&[literal], clause));
    }

    fn attach_bounds(
        &mut self,
        literal: Lit,
        index: usize,
        relation: Relation,
        value: Rational,
        is_negated: bool,
    ) {
        let is_integer = self.simplex().variables[index].is_integer;
        let (sides, value): (&[Side], _) = match (relation, is_negated) {
            (Relation::Equal, _) => (&[Side::Lower, Side::Upper], DeltaRational::new(value, 0)),
            (Relation::AtMost, false) => (&[Side::Upper], DeltaRational::new(value, 0)),
            (Relation::AtLeast, false) => (&[Side::Lower], DeltaRational::new(value, 0)),
            (Relation::AtMost, true) if is_integer => {
                (&[Side::Lower], DeltaRational::new(value.add(&1.into()), 0))
            }
            (Relation::AtMost, true) => (&[Side::Lower], DeltaRational::new(value, 1)),
            (Relation::AtLeast, true) => (&[Side::Upper], DeltaRational::new(value, -1)),
        };
        let (bounds, slot) = (&mut self.checker.bounds, literal.idx() as usize);
        bounds.resize(bounds.len().max(slot + 1), Vec::new());
        let bound = Bound { value, reason: Some(literal) };
        bounds[slot].extend(sides.iter().map(|&side| (index, side, bound.clone())));
        // The literal may already be on the trail.
        if self.sat.raw_value_lit(literal) == lbool::TRUE {
            self.checker.asserted_count = 0;
        }
    }

    /// Searches for an assignment that satisfies `assumptions`, with integers relaxed to rationals.
    /// Returns `Some(None)` if there is none, or else the result of `inspect_model` on its simplex;
    /// `None` if `budget` is exhausted first.
    pub fn find_assignment<T>(
        &mut self,
        assumptions: &[Bit],
        budget: &mut WorkBudget,
        inspect_model: impl FnOnce(&Simplex) -> T,
    ) -> Option<Option<T>> {
        let assumptions: Vec<Lit> =
            assumptions.iter().map(|&bit| self.request_literal(bit)).collect();
        while let Some((bit, literal)) = self.pending.pop() {
            self.define_literal(bit, literal);
        }
        self.checker.work_limit = self.charged_work.saturating_add(budget.remaining_work());
        self.checker.stop = budget.context().stop.clone();
        self.checker.interrupt.0.store(false, Relaxed);
        let verdict = self.sat.solve_limited_preserving_trail_th(&mut self.checker, &assumptions);
        let is_satisfiable = verdict == lbool::TRUE && !self.checker.interrupt.stop();
        let model = is_satisfiable.then(|| inspect_model(self.simplex()));
        self.sat.pop_model(&mut self.checker);
        let work = self.simplex().work;
        budget.charge_work((work - std::mem::replace(&mut self.charged_work, work)) as usize);
        (is_satisfiable || verdict == lbool::FALSE).then_some(model)
    }

    fn find_literal(&self, bit: Bit) -> Option<Lit> {
        let (positive, _) = (*self.literals.get(bit.gate_index())?)?;
        Some(if bit.is_negated() { !positive } else { positive })
    }

    /// Returns the value of the input `bit` in the last assignment.
    pub fn get_input_value(&self, bit: Bit) -> bool {
        self.find_literal(bit).is_some_and(|literal| self.sat.value_lit(literal) == lbool::TRUE)
    }

    /// Whether the formula uses the input `bit` in this polarity, and the last assignment makes it true.
    pub fn is_relied_on(&self, bit: Bit) -> bool {
        let entry = self.literals.get(bit.gate_index()).copied().flatten();
        entry.is_some_and(|(_, is_defined)| is_defined[usize::from(bit.is_negated())])
            && self.get_input_value(bit)
    }

    /// Whether the last refutation used `assumption`.
    pub fn is_in_core(&self, assumption: Bit) -> bool {
        self.find_literal(assumption)
            .is_some_and(|literal| self.sat.unsat_core_contains_lit(!literal))
    }
}
