//! The vocabulary of one predicate's lemmas: numeric columns, linear templates over them, guards
//! and hints.

use itertools::Itertools;

use super::clauses::Clause;
use super::projection::{ClauseHints, list_grammar_constants, list_params};
use crate::problem::{Function, Node, Term};
use crate::rewrite::linear::LinearForm;
use crate::rewrite::simplify::{
    ORDER_RELATIONS, build_connective, collect_atoms, get_connective_operands, negate_formula,
    simplify_term,
};
use crate::search::equations::enumerate_monomials;
use crate::theory::{Bits, Op, Sort, Value};

/// The maximum numbers of parameters for which all pairs and all triples get bound templates.
const MAX_PARAMS_FOR_PAIRS: usize = 20;
const MAX_PARAMS_FOR_TRIPLES: usize = 6;
const MAX_GUARDS: usize = 160;
/// At most this many Boolean parameters are read as the bits of a program counter.
const MAX_LOCATION_BITS: usize = 8;
/// The maximum number of the clauses' constants that scale a parameter in a template.
const MAX_SLOPES: usize = 4;
const MAX_PRODUCTS: usize = 36;
/// Coefficients stay below this, so that no sum of their products with columns overflows.
pub const MAX_COEFFICIENT: i64 = 1 << 20;
/// The selection costs of a hint from a proposal, of one from the clauses, and of a generated one.
const HINT_COSTS: [u32; 3] = [1, 3, 7];

/// A vocabulary, named for its guards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Unguarded,
    /// The guards are the valuations of the Boolean parameters.
    Locations,
    /// The guards are the clauses' tests.
    Tests,
    /// Also signs, parities, comparisons and pairs of tests, with more templates.
    Extended,
}

/// The nonzero coefficients of a linear form over the columns.
pub type LinearTemplate = Vec<(usize, i64)>;

/// How the value of a column's term is read as a number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Integer,
    Unsigned,
    Signed,
}

/// The features of a state that lemmas are evaluated on.
#[derive(Clone)]
pub struct StateFeatures {
    pub column_values: Vec<i128>,
    /// The values of the integer columns, and of [`Vocabulary::words`].
    pub integers: Vec<i64>,
    pub words: Vec<i64>,
    /// Whether the state satisfies each guard, and each hint.
    pub guards: Vec<bool>,
    pub hints: Vec<bool>,
}

pub struct Vocabulary {
    /// The integer parameters, their products, and then the bit-vector parameters.
    columns: Vec<(Term, Encoding)>,
    /// The bit-vector parameters that have `word_width` bits.
    pub words: Vec<Term>,
    pub word_width: u32,
    /// The first is `true`.
    pub guards: Vec<Term>,
    /// The parameters whose valuations are the other guards, in binary order; empty at other levels.
    location_params: Vec<usize>,
    /// Formulas that are lemmas by themselves, each with its selection cost.
    pub hints: Vec<(Term, u32)>,
    pub templates: Vec<LinearTemplate>,
    /// Widening thresholds: every bound is one of these, so it is relaxed finitely often.
    pub thresholds: Vec<i128>,
}

fn decode_number(value: &Value, encoding: Encoding) -> Option<i128> {
    if encoding == Encoding::Integer {
        return value.as_int()?.to_i64().map(i128::from);
    }
    let bits = value.as_bits()?;
    let (word, unused_bits) = (i128::from(bits.to_u64()?), 128 - bits.width());
    Some(if encoding == Encoding::Signed { word << unused_bits >> unused_bits } else { word })
}

/// The facts about the whole system that every predicate's vocabulary uses.
pub struct SystemSummary {
    constants: Vec<i128>,
    has_products: bool,
    has_signed_order: bool,
}

impl SystemSummary {
    pub fn new(clauses: &[Clause]) -> SystemSummary {
        let parts = clauses.iter().flat_map(|clause| clause.iter_calls().chain([&clause.guard]));
        let subterms = parts.flat_map(Term::collect_subterms).collect_vec();
        let is_product = |term: &Term| {
            matches!(term.as_op(), Some(Op::Mul | Op::BvMul))
                && term.operands().iter().all(Term::contains_variable)
        };
        let is_signed_order =
            |term: &Term| term.as_op().is_some_and(|op| ORDER_RELATIONS[2].contains(&op));
        SystemSummary {
            constants: list_numbers(&subterms),
            has_products: subterms.iter().any(is_product),
            has_signed_order: subterms.iter().any(is_signed_order),
        }
    }
}

/// Returns the indices of the live Boolean parameters, unless they are too few or too many to encode
/// a program counter.
pub fn list_location_params(function: &Function, is_live: &[bool]) -> Vec<usize> {
    let params = function.params.iter().zip(is_live);
    let indices =
        params.positions(|(param, &is_live)| is_live && param.sort == Sort::Bool).collect_vec();
    if (2..=MAX_LOCATION_BITS).contains(&indices.len()) { indices } else { Vec::new() }
}

fn list_numbers(terms: &[Term]) -> Vec<i128> {
    let encodings = [Encoding::Integer, Encoding::Unsigned, Encoding::Signed];
    let literals = terms.iter().filter_map(Term::as_literal).cartesian_product(encodings);
    literals.filter_map(|(value, encoding)| decode_number(value, encoding)).unique().collect()
}

impl Vocabulary {
    /// Creates the vocabulary of `level` over the live parameters of `function`. `proposals` are
    /// bodies whose conjuncts and atoms come before those of the clauses.
    pub fn new(
        function: &Function,
        is_live: &[bool],
        (clause_hints, system): (&ClauseHints, &SystemSummary),
        proposals: &[Term],
        level: Level,
    ) -> Vocabulary {
        let params =
            list_params(function).into_iter().zip(is_live).filter(|(_, is_live)| **is_live);
        let params = params.map(|(param, _)| param).collect_vec();
        let select_params =
            |sort: Sort| params.iter().filter(|param| param.sort() == sort).cloned().collect_vec();
        let word_width = params
            .iter()
            .filter_map(|param| param.sort().width())
            .find(|&width| width <= 64)
            .unwrap_or(64);
        let (ints, words) = (select_params(Sort::Int), select_params(Sort::BitVec(word_width)));
        let proposed_atoms = proposals
            .iter()
            .flat_map(collect_atoms)
            .filter(|atom| !atom.has_free_local())
            .collect_vec();
        let tests = proposed_atoms
            .iter()
            .chain(&clause_hints.tests)
            .cloned()
            .chain(select_params(Sort::Bool));
        let tests = tests.unique().collect_vec();

        let products = generate_products(&ints, select_degree(function, system, level));
        let mut columns = ints
            .iter()
            .cloned()
            .chain(products)
            .map(|term| (term, Encoding::Integer))
            .collect_vec();
        let mut templates = generate_integer_templates(&ints, &tests, level);
        let is_slope = |constant: &&i128| {
            (2..i128::from(MAX_COEFFICIENT)).contains(constant) && level == Level::Extended
        };
        let slopes = system
            .constants
            .iter()
            .filter(is_slope)
            .sorted()
            .rev()
            .take(MAX_SLOPES)
            .map(|&slope| slope as i64)
            .collect_vec();
        let list_pairs = |count: usize| (0..count.min(MAX_PARAMS_FOR_TRIPLES)).permutations(2);
        for (pair, slope) in list_pairs(ints.len()).cartesian_product(&slopes) {
            templates.extend([1, -1].map(|sign| vec![(pair[0], sign), (pair[1], -sign * slope)]));
        }
        let uses_signs = system.has_signed_order || level != Level::Unguarded;
        for encoding in
            [Encoding::Unsigned].into_iter().chain(uses_signs.then_some(Encoding::Signed))
        {
            let indices = columns.len()..columns.len() + words.len();
            templates
                .extend(indices.clone().flat_map(|index| [vec![(index, 1)], vec![(index, -1)]]));
            let pairs = indices.take(MAX_PARAMS_FOR_PAIRS).permutations(2);
            templates.extend(pairs.map(|pair| vec![(pair[0], 1), (pair[1], -1)]));
            columns.extend(words.iter().map(|word| (word.clone(), encoding)));
        }

        let differences = words
            .iter()
            .take(MAX_PARAMS_FOR_PAIRS / 2)
            .cloned()
            .combinations(2)
            .filter(|_| level != Level::Unguarded);
        let scaled_differences =
            list_pairs(words.len()).cartesian_product(&slopes).map(|(pair, &slope)| {
                let (minuend, scaled) = (words[pair[0]].clone(), words[pair[1]].clone());
                vec![minuend, Term::op(Op::BvMul, [build_number(scaled.sort(), slope), scaled])]
            });
        for operands in differences.chain(scaled_differences) {
            templates.extend([1, -1].map(|sign| vec![(columns.len(), sign)]));
            columns.push((Term::op(Op::BvSub, operands), Encoding::Signed));
        }

        let location_params = if level == Level::Locations {
            list_location_params(function, is_live)
        } else {
            Vec::new()
        };
        let describe_location = |location: usize| {
            let bits = location_params.iter().enumerate().map(|(position, &index)| {
                let bit = Term::leaf(Node::Param(index), Sort::Bool);
                if location >> position & 1 == 1 { bit } else { negate_formula(&bit) }
            });
            build_connective(Op::And, bits)
        };
        let mut guards = generate_guards(&tests, &ints, &words, level);
        guards.extend(
            (0..1 << location_params.len())
                .filter(|_| !location_params.is_empty())
                .map(describe_location),
        );

        let both_polarities = |atoms: &[Term]| {
            atoms.iter().flat_map(|atom| [atom.clone(), negate_formula(atom)]).collect_vec()
        };
        let proposed_conjuncts =
            proposals.iter().flat_map(|body| get_connective_operands(Op::And, body)).cloned();
        let hint_groups = [
            proposed_conjuncts.chain(proposed_atoms.iter().cloned()).collect(),
            [&clause_hints.properties[..], &clause_hints.initial_facts, &both_polarities(&tests)]
                .concat(),
            if system.has_products { generate_word_products(&words) } else { Vec::new() },
        ];
        let hints = hint_groups
            .into_iter()
            .zip(HINT_COSTS)
            .flat_map(|(group, cost)| group.into_iter().map(move |hint| (hint, cost)));

        let own_terms =
            tests.iter().flat_map(Term::collect_subterms).chain(list_grammar_constants(function));
        let constants = list_numbers(&own_terms.collect_vec())
            .into_iter()
            .chain(system.constants.iter().copied())
            .chain([0, 1]);
        let thresholds = constants
            .flat_map(|constant| [constant - 1, constant, constant + 1])
            .flat_map(|bound| [bound, -bound]);
        Vocabulary {
            guards,
            location_params,
            hints: hints.unique_by(|(hint, _)| hint.clone()).collect(),
            thresholds: thresholds.sorted().dedup().collect(),
            columns,
            words,
            word_width,
            templates,
        }
    }

    /// Estimates the number of guards that one state satisfies.
    pub fn estimate_satisfied_guards(&self) -> usize {
        if self.location_params.is_empty() { self.guards.len().div_ceil(2) } else { 2 }
    }

    pub fn column_count(&self) -> usize {
        self.columns.len()
    }

    /// Evaluates the columns, the guards and the active hints; `None` if a number is too large.
    pub fn extract_features(
        &self,
        state: &[Value],
        is_hint_active: &[bool],
    ) -> Option<StateFeatures> {
        let holds = |formula: &Term| formula.evaluate(state) == Some(true.into());
        let values = self
            .columns
            .iter()
            .map(|(term, encoding)| decode_number(&term.evaluate(state)?, *encoding));
        let column_values: Vec<i128> = values.collect::<Option<_>>()?;
        let select_values = |expected: Encoding| {
            let pairs = self.columns.iter().zip(&column_values);
            pairs
                .filter(|((_, encoding), _)| *encoding == expected)
                .map(|(_, &value)| value as i64)
                .collect()
        };
        let guards = if self.location_params.is_empty() {
            self.guards.iter().map(holds).collect()
        } else {
            let bits =
                self.location_params.iter().map(|&index| usize::from(state[index] == true.into()));
            let location = bits.rev().fold(0, |location, bit| 2 * location + bit);
            (0..self.guards.len()).map(|guard| guard == 0 || guard == location + 1).collect()
        };
        Some(StateFeatures {
            integers: select_values(Encoding::Integer),
            words: select_values(Encoding::Unsigned),
            guards,
            hints: self
                .hints
                .iter()
                .zip(is_hint_active)
                .map(|((hint, _), &is_active)| is_active && holds(hint))
                .collect(),
            column_values,
        })
    }

    pub fn is_over_integers(&self, template: &LinearTemplate) -> bool {
        template.iter().all(|&(index, _)| self.columns[index].1 == Encoding::Integer)
    }

    pub fn get_column_size(&self, index: usize) -> u32 {
        self.columns[index].0.size()
    }

    /// Builds `template - offset` over integer columns.
    pub fn build_form(&self, template: &LinearTemplate, offset: i128) -> LinearForm {
        let terms = template.iter().map(|&(index, factor)| (self.columns[index].0.clone(), factor));
        LinearForm { terms: terms.collect(), constant: -offset as i64 }
    }

    /// Builds `template <= bound`, which is exact also where bit-vectors would wrap around.
    pub fn build_bound(&self, template: &LinearTemplate, bound: i128) -> Term {
        if self.is_over_integers(template) {
            return self.build_form(template, bound).into_comparison(false);
        }
        let (first, encoding) = &self.columns[template[0].0];
        let [less, at_most, ..] =
            ORDER_RELATIONS[if *encoding == Encoding::Signed { 2 } else { 1 }];
        let apply = |op: Op, left: &Term, right: &Term| Term::op(op, [left.clone(), right.clone()]);
        let literal = |number: i128| Term::literal(Bits::new(number as u64, self.word_width));
        let second = match template[..] {
            [_, (index, _)] => &self.columns[index].0,
            [(_, 1)] => return apply(at_most, first, &literal(bound)),
            _ => return apply(at_most, &literal(-bound), first),
        };
        match bound {
            0 => apply(at_most, first, second),
            -1 => apply(less, first, second),
            1.. => Term::op(
                Op::Or,
                [
                    apply(at_most, first, second),
                    apply(Op::BvUle, &apply(Op::BvSub, first, second), &literal(bound)),
                ],
            ),
            _ => Term::op(
                Op::And,
                [
                    apply(less, first, second),
                    apply(Op::BvUle, &literal(-bound), &apply(Op::BvSub, second, first)),
                ],
            ),
        }
    }

    /// Whether [`Vocabulary::build_congruence`] can express a congruence on `template`.
    pub fn has_congruences(&self, template: &LinearTemplate) -> bool {
        let is_word =
            matches!(template[..], [(index, _)] if self.columns[index].1 == Encoding::Unsigned);
        template[0].1 > 0 && (is_word || self.is_over_integers(template))
    }

    pub fn build_congruence(
        &self,
        template: &LinearTemplate,
        modulus: i128,
        remainder: i128,
    ) -> Term {
        match self.is_over_integers(template) {
            true => build_congruence(
                self.build_form(template, 0).to_term(),
                modulus as i64,
                remainder as i64,
            ),
            false => build_congruence(
                self.columns[template[0].0].0.clone(),
                modulus as i64,
                remainder as i64,
            ),
        }
    }
}

/// Builds the constant `number` of `sort`, which is `Int` or a bit-vector sort.
fn build_number(sort: Sort, number: i64) -> Term {
    sort.width().map_or_else(
        || Term::literal(number),
        |width| Term::literal(Bits::new(number as u64, width)),
    )
}

fn build_congruence(term: Term, modulus: i64, remainder: i64) -> Term {
    let sort = term.sort();
    let op = if sort == Sort::Int { Op::Mod } else { Op::BvUrem };
    Term::op(
        Op::Eq,
        [Term::op(op, [term, build_number(sort, modulus)]), build_number(sort, remainder)],
    )
}

/// Generates the signed sums of a few of `ints`, and the linear forms of `tests`.
fn generate_integer_templates(ints: &[Term], tests: &[Term], level: Level) -> Vec<LinearTemplate> {
    let max_arity = 1
        + usize::from(ints.len() <= MAX_PARAMS_FOR_PAIRS)
        + usize::from(
            matches!(level, Level::Locations | Level::Extended)
                && ints.len() <= MAX_PARAMS_FOR_TRIPLES,
        );
    let assign_signs = |chosen: Vec<usize>| {
        chosen.into_iter().map(|index| [(index, 1), (index, -1)]).multi_cartesian_product()
    };
    let sums = (1..=max_arity)
        .flat_map(|count| (0..ints.len()).combinations(count))
        .flat_map(assign_signs);
    let to_template = |form: LinearForm| {
        let to_entry = |(term, factor): &(Term, i64)| {
            let index = ints.iter().position(|param| param == term)?;
            (factor.abs() < MAX_COEFFICIENT).then_some((index, *factor))
        };
        form.terms
            .iter()
            .map(to_entry)
            .collect::<Option<LinearTemplate>>()
            .filter(|template| !template.is_empty())
    };
    let forms = tests
        .iter()
        .filter_map(LinearForm::from_comparison)
        .flat_map(|(form, _)| [form.to_negated(), form]);
    sums.chain(forms.filter_map(to_template)).unique().collect()
}

/// Generates the guards of `level`, other than locations.
fn generate_guards(tests: &[Term], ints: &[Term], words: &[Term], level: Level) -> Vec<Term> {
    let generate_cases = |test: &Term| {
        let is_equation = test.as_op() == Some(Op::Eq);
        let orders = [Op::Le, Op::Ge, Op::BvUle, Op::BvUge].into_iter().filter(|_| is_equation);
        let inequalities = orders.filter_map(|order| Term::try_op(order, test.operands().to_vec()));
        let cases = [test.clone()].into_iter().chain(inequalities);
        cases.flat_map(|case| [negate_formula(&case), simplify_term(&case)]).collect_vec()
    };
    let mut guards = vec![Term::literal(true)];
    if matches!(level, Level::Tests | Level::Extended) {
        guards.extend(tests.iter().flat_map(generate_cases));
    }
    if level == Level::Extended {
        for params in [ints, words].into_iter().filter(|params| !params.is_empty()) {
            let zero = build_number(params[0].sort(), 0);
            let params = || params.iter().take(MAX_PARAMS_FOR_PAIRS).cloned();
            guards.extend(params().flat_map(|param| {
                [0, 1].map(|remainder| build_congruence(param.clone(), 2, remainder))
            }));
            let pairs = params().chain([zero]).combinations(2);
            guards.extend(
                pairs.flat_map(|pair| generate_cases(&simplify_term(&Term::op(Op::Eq, pair)))),
            );
        }
        let literals = tests
            .iter()
            .flat_map(|test| [test.clone(), negate_formula(test)])
            .take(MAX_PARAMS_FOR_PAIRS);
        guards.extend(literals.combinations(2).map(|pair| build_connective(Op::And, pair)));
    }
    guards
        .into_iter()
        .unique()
        .take(if level == Level::Extended { 2 * MAX_GUARDS } else { MAX_GUARDS })
        .collect()
}

/// Returns the degree of the equations: above 1 if the clauses or the grammar multiply variables.
fn select_degree(
    Function { grammar, .. }: &Function,
    system: &SystemSummary,
    level: Level,
) -> usize {
    let can_multiply =
        || grammar.nonterminals().any(|(id, _)| grammar.find_closed_rule(id, Op::Mul).is_some());
    match level {
        Level::Extended if system.has_products || can_multiply() => 3,
        Level::Tests if can_multiply() => 2,
        _ => 1 + usize::from(system.has_products),
    }
}

fn generate_products(ints: &[Term], degree: usize) -> Vec<Term> {
    let multiply = |factors: Vec<usize>| {
        Term::op(Op::Mul, factors.into_iter().map(|index| ints[index].clone()))
    };
    enumerate_monomials(ints.len(), degree)
        .skip(ints.len())
        .take(MAX_PRODUCTS)
        .map(multiply)
        .collect()
}

/// Generates the equations between one of `words` and a product of two of them.
fn generate_word_products(words: &[Term]) -> Vec<Term> {
    let words = &words[..words.len().min(MAX_PARAMS_FOR_TRIPLES)];
    let products = words
        .iter()
        .cloned()
        .combinations_with_replacement(2)
        .map(|factors| Term::op(Op::BvMul, factors));
    products
        .cartesian_product(words)
        .map(|(product, word)| Term::op(Op::Eq, [word.clone(), product]))
        .collect()
}
