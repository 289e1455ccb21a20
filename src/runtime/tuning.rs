//! The table of tuning parameters: the work budgets, start delays and sample counts that steer the
//! searches. They affect which solution is found and how soon, never its correctness.
//!
//! The hidden flag `--tune NAME=VALUE` sets one for the whole process. Names start with the module
//! that reads them.

use super::budget::Work;
use super::parameter::{Parameter, ParameterRow};

macro_rules! define_parameters {
    ($($(#[doc = $doc:literal])+ $name:ident: $type:ty = $default:expr;)*) => {
        $($(#[doc = $doc])+ pub static $name: Parameter<$type> = Parameter::new($default);)*

        /// Every parameter.
        pub static TABLE: &[ParameterRow] = &[$(ParameterRow {
            name: stringify!($name),
            description: concat!($($doc),+),
            max_value: <$type>::MAX as u64,
            value: &$name.value,
        },)*];
    };
}

define_parameters! {
    // src/smt
    /// The work of encoding one gate.
    SMT_BUILTIN_GATE_WORK: usize = 250;
    /// The work of adding one clause, of assigning one literal and of one backjump.
    SMT_BUILTIN_CLAUSE_WORK: Work = 120;
    /// The work of updating one tableau entry.
    SMT_SIMPLEX_ENTRY_WORK: Work = 25;
    /// The built-in solver's work before z3 receives the query: about z3's start-up time.
    SMT_SESSION_WORK_BEFORE_Z3: Work = 8_000_000;
    /// The same if z3 is already running or the formula has operators that only z3 interprets.
    SMT_SESSION_SHORT_WORK_BEFORE_Z3: Work = 1_000_000;
    /// The built-in solver's work limit while z3 runs, and once z3 has failed.
    SMT_SESSION_MAX_WORK_BESIDE_Z3: Work = 400_000_000;
    /// The work of the built-in solver on a query that z3 could not answer.
    SMT_SESSION_MAX_WORK_WITHOUT_Z3: Work = 4_000_000_000;

    // src/verify
    /// The work limit of the SAT solver for a formula over bounded strings.
    VERIFY_BOUNDED_STRINGS_BOUNDED_STRING_BUDGET: Work = 100_000_000;
    /// The number of random points that a candidate is tested on before a proof.
    VERIFY_VERIFIER_RANDOM_POINT_COUNT: usize = 512;
    /// When the kernels cannot evaluate a formula, the reference interpreter tests this many of the
    /// newest points.
    VERIFY_VERIFIER_INTERPRETED_POINT_COUNT: usize = 64;

    // src/unrealizability
    /// The number of updates of a nonterminal's property after which it is widened.
    UNREALIZABILITY_DATAFLOW_WIDENING_DELAY: u32 = 12;
    /// The work of analysing one node of a rule.
    UNREALIZABILITY_DATAFLOW_NODE_WORK: usize = 60;
    /// The work of solving one premise.
    UNREALIZABILITY_POINTS_PREMISE_WORK: Work = 5_000_000;
    /// The number of points, or of ground constraints, that the arguments use.
    UNREALIZABILITY_PROVER_MAX_POINT_COUNT: usize = 24;
    /// The work that one in-process argument may take.
    UNREALIZABILITY_PROVER_ARGUMENT_WORK: Work = 20_000_000;
    /// The additional work that it may take for each rule of the grammars.
    UNREALIZABILITY_PROVER_RULE_WORK: Work = 10_000;
    /// The work of evaluating one node of the formula.
    UNREALIZABILITY_PROVER_NODE_WORK: usize = 60;
    /// The work charged for one poll of z3. It exceeds the time taken, so that polls are rare.
    UNREALIZABILITY_PROVER_POLL_WORK: usize = 8_000_000;

    // src/guide
    /// The work that a run does unguided before it requests proposals.
    GUIDE_SOURCE_UNGUIDED_WORK: Work = 300_000_000;
    /// The work charged for a poll, which keeps a waiting strategy from slowing the others.
    GUIDE_SOURCE_POLL_WORK: usize = 4_000_000;

    // src/search
    /// The most work between two checks of the bank's memory, and so in one parallel section.
    BANK_ENUMERATION_MEMORY_CHECK_WORK: usize = 8_000_000;
    /// Less work than this runs on one thread.
    BANK_ENUMERATION_MIN_PARALLEL_WORK: usize = 500_000;
    /// The work of one chunk: large against the cost of scheduling it.
    BANK_PARALLEL_CHUNK_WORK: usize = 64_000;
    /// The enumeration quota of the first round, and its upper bound.
    CIRCUIT_INITIAL_QUOTA: Work = 20_000;
    /// The upper bound on the work of one step of the circuit search.
    CIRCUIT_MAX_QUOTA: Work = 1 << 34;
    /// The total work required before a solution is accepted, as a multiple of its size squared.
    CIRCUIT_IMPROVEMENT_BUDGET_FACTOR: Work = 2_000;
    /// The work budget for finding a compact bit-vector term before falling back to a set cover of its
    /// bits.
    BITS_COMPACT_SEARCH_BUDGET: Work = 700_000_000;
    /// The start delay of the persistent engine, in work per unit of scheduling weight.
    BITS_PERSISTENT_START_DELAY: Work = 4_000_000;
    /// The start delay of the guided strategy, in work per unit of scheduling weight.
    GUIDED_START_DELAY: Work = 1_000_000;
    /// The start delay when there are only self-proposals.
    GUIDED_SELF_PROPOSAL_START_DELAY: Work = 5_000_000;
    /// Self-proposals are first used after this much work, and then each time the total work has
    /// tripled.
    GUIDED_STRATEGY_FIRST_REFRESH_WORK: Work = 10_000_000;
    /// The minimum work on each subset of the examples that is solved for a self-proposal.
    GUIDED_STRATEGY_MIN_SUBSET_BUDGET: Work = 1_000_000;
    /// The work after which the portfolio also tries edits and learning, per unit of scheduling weight.
    INTENT_START_DELAY: Work = 2_000_000;
    /// The quota for reconstructing one program. It is multiplied by 8 for each retry.
    INTENT_RECONSTRUCTION_QUOTA: Work = 60_000_000;
    /// The quota of the last retry of reconstructing a proposal that satisfies the examples.
    INTENT_MAX_RECONSTRUCTION_QUOTA: Work = 3_840_000_000;
    /// The quota of one step of the edit search.
    INTENT_EDIT_QUOTA: Work = 1_000_000;
    /// The quota for enumerating alternatives to a constant solution.
    INTENT_ENUMERATION_QUOTA: Work = 150_000;
    /// The minimum enumeration work of one trial.
    BITS_PROMOTE_MIN_TRIAL_WORK: Work = 300_000;
    /// A word that occurs in only one row overfits it, so it is used only if the predicate's budget is
    /// at least this.
    TEXT_KEYWORDS_MIN_SINGLE_ROW_WORK: Work = 1_000_000;
    /// Minimum deduction budget of a round at which single characters of the inputs are probed.
    TEXT_MIN_PROBING_WORK: Work = 600_000;
    /// The upper bound on a round's quota, about a minute of work.
    ENGINE_MAX_QUOTA: Work = 1 << 36;
    /// The work after which a search ends that has passed `max_weight` but proves nothing, because the
    /// bank lacks some constants or was full.
    ENGINE_WEIGHT_LIMIT_WORK: Work = 100_000_000;
    /// The work done on the calling thread before workers start: several times the cost of spawning a
    /// thread.
    PORTFOLIO_SINGLE_THREAD_WORK: Work = 1_000_000;
    /// The minimum work charged for a time slice, so that a strategy that only polls cannot starve the
    /// others.
    PORTFOLIO_MIN_SLICE_WORK: Work = 1_000;
    /// The base work for enumerating the sums or the constants that reconstruction looks up.
    RECONSTRUCTION_LOOKUP_SMALL_BANK_BUDGET: Work = 100_000;
    /// The maximum work for enumerating terms over the operands of a pattern.
    RECONSTRUCTION_LOOKUP_PATTERN_BANK_BUDGET: Work = 30_000_000;
    /// The work limit for reconstructing one body in its grammar.
    RECONSTRUCTION_BUDGET: Work = 500_000_000;
    /// The work limit for reconstructing the normal form of a body that is already in its grammar.
    RECONSTRUCTION_SIMPLIFICATION_BUDGET: Work = 500_000;

    // src/cegis
    /// The number of counterexamples that the search for symbolic constants takes per round.
    CEGIS_CONSTANTS_POINTS_PER_ROUND: usize = 4;
    /// The initial z3 timeout per sketch, in units of work. It increases once no other sketch remains.
    CEGIS_CONSTANTS_INITIAL_QUERY_BUDGET: Work = 200_000_000;
    /// The maximum number of failing sample points passed to the learner per round.
    CEGIS_DRIVER_FAILURES_PER_ROUND: usize = 16;
    /// The work that remains for the other loops once the terms within the weight bounds are exhausted.
    CEGIS_DRIVER_BOUNDED_SEARCH_BUDGET: Work = 200_000_000;
    /// The work limit for rounding the constants of a solution.
    CEGIS_DRIVER_ROUNDING_BUDGET: Work = 100_000_000;
    /// The number of sample points that are converted to examples initially.
    CEGIS_FUNCTIONAL_SPEC_INITIAL_POINT_COUNT: usize = 256;
    /// The first quota for reconstructing a proposed body. It is multiplied by 4 after each failure.
    CEGIS_PROPOSALS_INITIAL_QUOTA: Work = 10_000_000;
    /// The last quota for reconstructing a proposed body.
    CEGIS_PROPOSALS_MAX_QUOTA: Work = 640_000_000;
    /// The quota of one step of the search for edits that satisfy logical constraints.
    CEGIS_PROPOSALS_EDIT_QUOTA: Work = 2_000_000;
    /// The minimum work of one step of relational enumeration.
    CEGIS_RELATIONS_MIN_STEP_BUDGET: Work = 20_000;
    /// The maximum work of one step of relational enumeration.
    CEGIS_RELATIONS_MAX_STEP_BUDGET: Work = 4_000_000;
    /// The work limit of the first search for an output table after new points. It grows by a quarter per restart.
    CEGIS_TABLES_INITIAL_QUOTA: Work = 1_000_000;
    /// The work limit at which the search for an output table ends. It bounds the memoized states.
    CEGIS_TABLES_MAX_QUOTA: Work = 500_000_000;

    // src/invariant
    /// A clause that takes more work than this is left to the verifier.
    INVARIANT_CHECKER_QUERY_BUDGET: Work = 60_000_000;
    /// The work of instantiating one node of a lemma, and of copying one variable of a model.
    INVARIANT_CHECKER_NODE_WORK: usize = 300;
    /// Limits simulation and feature extraction on a large system, so that the other strategies are not
    /// starved.
    INVARIANT_SETUP_BUDGET: Work = 20_000_000;
    /// The number of counterexamples from the verifier that are used in one round.
    INVARIANT_MAX_POINTS_PER_ROUND: usize = 4;
    /// The work for finding the needed conjuncts, and for shrinking them.
    INVARIANT_MINIMIZATION_CORE_BUDGET: Work = 100_000_000;
    /// The work on making an invariant smaller.
    INVARIANT_MINIMIZATION_SHRINKING_BUDGET: Work = 40_000_000;
    /// The first strategy runs alone for this much work, which settles most problems before a thread or
    /// z3 starts.
    INVARIANT_INITIAL_WORK: Work = 8_000_000;
    /// The start delay of enumeration, in work per unit of weight.
    INVARIANT_ENUMERATION_DELAY: Work = 3_000_000;
    /// The start delay of Spacer on bit-vectors, where it seldom succeeds.
    INVARIANT_WORD_SPACER_DELAY: Work = 5_000_000;
    /// The work for one template in the first pass over the shapes. Each later pass, over those that
    /// were undecided, has eight times as much.
    INVARIANT_RANKING_TEMPLATE_BUDGET: Work = 12_000_000;
    /// The work on making a ranking function smaller.
    INVARIANT_RANKING_SHRINKING_BUDGET: Work = 15_000_000;
    /// The number of stored counterexamples that are added to a template's constraints at once.
    INVARIANT_RANKING_INSTANCES_PER_ROUND: usize = 3;
    /// The work of building and encoding one node of a formula.
    INVARIANT_RANKING_NODE_WORK: usize = 400;
    /// The work limit for compiling the clauses that apply to one kind of state.
    INVARIANT_SIMULATION_COMPILATION_BUDGET: Work = 6_000_000;
    /// The work of one step of `DeepSimulation`, and of all its steps.
    INVARIANT_SIMULATION_SLICE_WORK: Work = 2_000_000;
    /// The work after which simulation stops looking for an unsafe state.
    INVARIANT_SIMULATION_TOTAL_WORK: Work = 1_000_000_000;
    /// The work limits for splitting a predicate by location, and for completing a model.
    INVARIANT_SPACER_SPLIT_BUDGET: Work = 300_000_000;
    /// The work on strengthening a model from Spacer that is not inductive.
    INVARIANT_SPACER_COMPLETION_BUDGET: Work = 1_000_000_000;
    /// The work of one step of the strategy, and of all its steps.
    INVARIANT_UNROLLING_SLICE_WORK: Work = 4_000_000;
    /// The work after which bounded model checking stops.
    INVARIANT_UNROLLING_TOTAL_WORK: Work = 800_000_000;
    /// The work of copying one node of a clause.
    INVARIANT_UNROLLING_NODE_WORK: usize = 300;

    // src/domain
    /// The work of calling a function on an object.
    ARC_SELECTION_CALL_WORK: usize = 700;
    /// After an ARC solution of cost `c`, the search goes on for this work times `2^(c / 2)`.
    ARC_BASE_EXTRA_WORK: Work = 1_000_000;
    /// The most work for which the ARC search goes on after a solution.
    ARC_MAX_EXTRA_WORK: Work = 4_000_000_000;
    /// The work before the first ARC subproblem starts from an intermediate grid; it triples for each
    /// further one.
    ARC_FIRST_CONTINUATION_WORK: Work = 20_000_000;
    /// The work of the main ARC search before enumeration of `grammars/arc.sl` starts.
    ARC_FALLBACK_START_WORK: Work = 600_000_000;
    /// The work of the main ARC search for each unit of work on `grammars/arc.sl`.
    ARC_FALLBACK_WORK_FACTOR: Work = 6;
    /// The work of an ARC search after which its memory is freed on another thread.
    ARC_BACKGROUND_DROP_WORK: Work = 20_000_000;
    /// The number of filter requests that are served in one round.
    ARC_OBJECT_SCOPE_REQUESTS_PER_ROUND: usize = 120;
    /// The work limit for one ARC rule on all rows.
    ARC_SCOPE_MAX_RULE_WORK: usize = 300_000_000;
    /// The work of one slice of ARC enumeration.
    ARC_SUBPROBLEM_SLICE_WORK: Work = 100_000;
    /// The least ARC enumeration work between two rounds of learning.
    ARC_SUBPROBLEM_MIN_ROUND_WORK: Work = 1_000_000;
    /// The most ARC enumeration work between two rounds of learning, unless a round costs over half that.
    ARC_SUBPROBLEM_MAX_ROUND_WORK: Work = 200_000_000;
    /// The ARC enumeration work after which learning tries every variant of its greedy search.
    ARC_SUBPROBLEM_THOROUGH_WORK: Work = 50_000_000;
    /// The work limit for one ARC program on one input.
    ARC_VALIDATION_MAX_EVALUATION_WORK: usize = 500_000_000;
    /// The work of inserting one list into an index.
    DEEPCODER_LIST_STORE_INDEXING_WORK: usize = 60;
    /// A goal with a lower work limit is only looked up, not expanded.
    DEEPCODER_MIN_EXPANSION_WORK: usize = 6_000;
    /// The work of running a pending operator on one list.
    DEEPCODER_STAGE_WORK: usize = 45;
    /// The work of trying one edge, or one extension of a path.
    TABLE_CONCATENATION_EDGE_WORK: usize = 20;
    /// The work of trying one step.
    TABLE_SUBSTRINGS_STEP_WORK: usize = 50;

    // src/solve
    /// The work budget for finding lower-weight solutions once the requested number has been found.
    SOLVE_ALTERNATIVES_IMPROVEMENT_BUDGET: Work = 200_000_000;
    /// The work limit for testing the proposals before any other strategy starts.
    SOLVE_LOGICAL_PROPOSAL_TEST_BUDGET: Work = 200_000_000;
    /// The start delay of instantiation beside the example-based search, whose solutions are smaller.
    /// With no grammar, instantiation needs no reconstruction and waits a quarter as long.
    SOLVE_LOGICAL_FUNCTIONAL_INSTANTIATION_DELAY: Work = 1_500_000;
    /// The start delay of instantiation beside relational enumeration.
    SOLVE_LOGICAL_RELATIONAL_INSTANTIATION_DELAY: Work = 200_000;
    /// The start delay of the secondary example-based engine.
    SOLVE_LOGICAL_SECONDARY_ENGINE_DELAY: Work = 4_000_000;
    /// The start delay of the search for controllers by their output tables.
    SOLVE_LOGICAL_TABLE_DELAY: Work = 2_000_000;
    /// The start delay of the strategies that emulate operators which the grammar lacks.
    SOLVE_LOGICAL_EMULATION_DELAY: Work = 25_000_000;
    /// The start delay of decision trees in a grammar with no conditional, which are the largest.
    SOLVE_LOGICAL_SIGN_TEST_DELAY: Work = 60_000_000;
    /// The start delay of z3's search for constants beside the example-based search.
    SOLVE_LOGICAL_FUNCTIONAL_CONSTANT_DELAY: Work = 100_000_000;
    /// The start delay of the search for constants that deduction from examples rarely determines.
    SOLVE_LOGICAL_NEEDED_CONSTANT_DELAY: Work = 2_000_000;
    /// The start delay of z3's search for constants beside relational enumeration.
    SOLVE_LOGICAL_CONSTANT_DELAY: Work = 10_000_000;
    /// The start delay of the search for points at which the constraints conflict.
    SOLVE_LOGICAL_CONFLICT_DELAY: Work = 30_000_000;
    /// The start delay of the original constraints when functions have been eliminated from them.
    SOLVE_LOGICAL_UNREDUCED_DELAY: Work = 2_000_000;
    /// The number of counterexamples, and of random points, from which infeasibility is proved.
    SOLVE_LOGICAL_PROOF_POINT_COUNT: usize = 32;
    /// The number of the verifier's random points that candidates are tested on from the start.
    SOLVE_EXHAUSTIVE_RANDOM_POINT_COUNT: usize = 48;
    /// The work that the staged solver spends on whole terms before it first runs the main strategies.
    SOLVE_STAGED_FIRST_ENUMERATION_WORK: Work = 8_000_000;
}
