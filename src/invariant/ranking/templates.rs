//! Piecewise linear templates for ranking functions, and conjunctive ones for their supporting
//! invariants. An unknown coefficient is a declared variable.

use foldhash::HashSet;
use itertools::Itertools;

use crate::cegis::spec::{Spec, collect_calls, get_callee};
use crate::invariant::projection::{Projection, list_params};
use crate::problem::{Binding, Function, Node, Term};
use crate::rewrite::linear::LinearForm;
use crate::rewrite::simplify::{
    build_connective, collect_atoms, get_connective_operands, negate_formula, simplify_term,
};
use crate::theory::{Op, Sort};

/// Comparisons are generated between this many parameters.
const MAX_COMPARED_PARAMS: usize = 6;
/// The number of leading conditions from which each count of conditions is chosen.
const POOL_SIZES: [usize; 4] = [0, 64, 32, 12];

/// This many single conditions, and as many triples, are tried before the other shapes.
const EARLY_CONDITION_COUNT: usize = 4;
/// A test on the next state is rewritten over the current one this many times.
const PREIMAGE_DEPTH: usize = 2;

/// What a coefficient means, which determines its range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Slope,
    Offset,
    /// Enables a conjunct if it is not zero.
    Selector,
}

/// Selects a template.
#[derive(Clone, Debug)]
pub enum Shape {
    /// A linear term for each valuation of the conditions with these indices.
    Conditions(Vec<usize>),
    /// A linear term, plus this many under unknown linear conditions.
    UnknownConditions(usize),
    /// A linear term, plus one in the distance from the boundary under each of this many conditions.
    Hinges(usize),
    /// A linear term, plus a constant under each condition.
    Steps,
    /// A constant for each valuation of the conditions with these indices, plus a linear term for the
    /// valuation whose false conditions are the bits of this number.
    Cell(Vec<usize>, u32),
}

/// A body for each function, over `unknowns`.
#[derive(Default)]
pub struct Template {
    pub bodies: Vec<Term>,
    pub unknowns: Vec<Binding>,
    pub roles: Vec<Role>,
}

/// Returns the conditions over the parameters of the function at `index`: the constraints' atoms,
/// then signs and comparisons.
pub fn collect_conditions(spec: &Spec<'_>, index: usize) -> Vec<Term> {
    let (formula, params) = (spec.to_formula(), list_params(&spec.functions[index]));
    let atoms = collect_atoms(&formula).filter(|atom| !atom.contains_function()).collect_vec();
    let (calls, is_live) = (collect_calls(&formula), vec![true; params.len()]);
    let arguments: HashSet<&Term> = calls.iter().flat_map(Term::operands).collect();
    let own_calls = calls.iter().filter(|call| get_callee(call) == Some(index));
    let own_calls = own_calls.collect_vec();
    let tests = own_calls
        .iter()
        .flat_map(|call| Projection::new(call, &is_live).project_atoms(&atoms, &arguments));
    let mut tests = tests.map(|test| linearize_squares(&test)).unique().collect_vec();
    if let [first, second] = own_calls[..]
        && let Some(descent) = spec.clauses.iter().find(|clause| collect_calls(clause).len() == 2)
    {
        let negation = negate_formula(descent);
        let transition = get_connective_operands(Op::And, &negation)
            .iter()
            .filter(|part| !part.contains_function());
        let mut frontier = tests.iter().take(EARLY_CONDITION_COUNT).cloned().collect_vec();
        for _ in 0..PREIMAGE_DEPTH {
            let pairs = [[first, second], [second, first]].into_iter().cartesian_product(frontier);
            let preimages = pairs.flat_map(|([current, next], test)| {
                let parts =
                    transition.clone().cloned().chain([test.substitute_params(next.operands())]);
                collect_atoms(
                    &Projection::new(current, &is_live)
                        .project_formula(&build_connective(Op::And, parts)),
                )
            });
            frontier = preimages
                .filter(|atom| !tests.contains(atom) && !tests.contains(&negate_formula(atom)))
                .unique()
                .collect();
            tests.extend_from_slice(&frontier);
        }
    }
    let (ints, bools): (Vec<Term>, Vec<Term>) =
        params.into_iter().partition(|param| param.sort() == Sort::Int);
    let pairs = || ints.iter().take(MAX_COMPARED_PARAMS).cloned().combinations(2);
    let sums = ints.iter().cloned().chain(
        [Op::Sub, Op::Add].into_iter().flat_map(|op| pairs().map(move |pair| Term::op(op, pair))),
    );
    let signs = sums.flat_map(|sum| {
        [Op::Gt, Op::Lt].map(|op| simplify_term(&Term::op(op, [sum.clone(), Term::literal(0)])))
    });
    tests.sort_by_key(|test| test.as_op() == Some(Op::Eq));
    let is_linear = |test: &Term| {
        let is_product = |term: &Term| {
            term.as_op() == Some(Op::Mul) && term.operands()[0].as_literal().is_none()
        };
        !test.collect_subterms().iter().any(is_product)
    };
    let mut seen = HashSet::default();
    let is_new = |condition: &Term| {
        !seen.contains(&negate_formula(condition)) && seen.insert(condition.clone())
    };
    tests.into_iter().filter(is_linear).chain(bools).chain(signs).filter(is_new).collect()
}

/// Replaces each multiple of a square in `test` by its base, which is no larger. A bound on the
/// square then becomes a bound that a linear rank can use.
fn linearize_squares(test: &Term) -> Term {
    let Some((mut form, is_equation)) = LinearForm::from_comparison(test) else {
        return test.clone();
    };
    for (term, factor) in &mut form.terms {
        let variables = term
            .collect_subterms()
            .into_iter()
            .filter(|subterm| matches!(subterm.node(), Node::Param(_)));
        if let (Some(Op::Mul), Ok(base)) = (term.as_op(), variables.exactly_one())
            && base.sort() == Sort::Int
        {
            (*term, *factor) = (base, factor.signum());
        }
    }
    simplify_term(&form.into_comparison(is_equation))
}

/// Lists the shapes over `condition_count` conditions, roughly in order of their number of unknowns.
pub fn list_shapes(condition_count: usize) -> Vec<Shape> {
    let choose = |count: usize| {
        let subsets = (0..condition_count.min(POOL_SIZES[count])).combinations(count);
        subsets.sorted_by_key(|subset| subset.last().copied())
    };
    let early_triples = choose(3).take(EARLY_CONDITION_COUNT).cartesian_product(0..8);
    let mut shapes =
        choose(0).chain(choose(1).take(EARLY_CONDITION_COUNT)).map(Shape::Conditions).collect_vec();
    shapes.push(Shape::Hinges(EARLY_CONDITION_COUNT));
    let mut cells = early_triples.map(|(indices, cell)| Shape::Cell(indices, cell));
    shapes.extend(cells.by_ref().take(8));
    shapes.extend(choose(1).skip(EARLY_CONDITION_COUNT).map(Shape::Conditions));
    shapes.push(Shape::Steps);
    shapes.extend(cells);
    shapes.extend([Shape::Hinges(condition_count), Shape::UnknownConditions(1)]);
    shapes.extend(choose(2).map(Shape::Conditions));
    shapes.push(Shape::UnknownConditions(2));
    shapes.extend(choose(3).map(Shape::Conditions));
    shapes
}

impl Template {
    /// Builds the template of `shape`, given the `conditions` of each of `functions`.
    pub fn new(functions: &[Function], conditions: &[Vec<Term>], shape: &Shape) -> Template {
        let mut template = Template::default();
        for (function, conditions) in functions.iter().zip(conditions) {
            let ints = list_params(function)
                .into_iter()
                .filter(|param| param.sort() == Sort::Int)
                .collect_vec();
            let body = match function.sort {
                Sort::Bool => template.build_invariant(&ints, conditions, shape),
                _ => template.build_rank(&ints, conditions, shape),
            };
            template.bodies.push(body);
        }
        template
    }

    fn build_unknown_conditions(&mut self, ints: &[Term], shape: &Shape) -> Vec<Term> {
        let count = if let Shape::UnknownConditions(count) = shape { *count } else { 0 };
        (0..count).map(|_| Term::op(Op::Le, [Term::literal(0), self.build_sum(ints)])).collect()
    }

    /// Builds the conjunction of an unknown subset of the `conditions` and their negations.
    fn build_invariant(&mut self, ints: &[Term], conditions: &[Term], shape: &Shape) -> Term {
        let literals =
            conditions.iter().flat_map(|condition| [condition.clone(), negate_formula(condition)]);
        let conjuncts = literals.chain(self.build_unknown_conditions(ints, shape)).map(|literal| {
            let is_disabled =
                Term::op(Op::Eq, [self.create_unknown(Role::Selector), Term::literal(0)]);
            Term::op(Op::Or, [is_disabled, literal])
        });
        build_connective(Op::And, conjuncts)
    }

    /// Builds a sum of linear terms, each under a condition.
    fn build_rank(&mut self, ints: &[Term], conditions: &[Term], shape: &Shape) -> Term {
        let select = |indices: &[usize]| {
            indices.iter().filter_map(|&index| conditions.get(index).cloned()).collect_vec()
        };
        let conjoin_subsets = |indices| {
            select(indices).into_iter().powerset().map(|subset| build_connective(Op::And, subset))
        };
        // Each summand is given by its condition and by the terms that it is linear in.
        let mut summands = vec![(Term::literal(true), ints.to_vec())];
        match shape {
            Shape::Conditions(indices) => {
                summands = conjoin_subsets(indices).map(|test| (test, ints.to_vec())).collect()
            }
            Shape::Cell(indices, cell) => {
                let literals = select(indices).into_iter().enumerate().map(|(position, test)| {
                    if cell >> position & 1 == 1 { negate_formula(&test) } else { test }
                });
                summands[0].0 = build_connective(Op::And, literals);
                summands.extend(conjoin_subsets(indices).map(|test| (test, Vec::new())));
            }
            Shape::Steps => {
                summands.extend(conditions.iter().map(|test| (test.clone(), Vec::new())))
            }
            Shape::Hinges(count) => summands.extend(conditions.iter().take(*count).map(|test| {
                let distance =
                    LinearForm::from_comparison(test).map(|(form, _)| form.to_negated().to_term());
                (test.clone(), Vec::from_iter(distance))
            })),
            Shape::UnknownConditions(_) => {
                summands.extend(
                    self.build_unknown_conditions(ints, shape)
                        .into_iter()
                        .map(|test| (test, ints.to_vec())),
                );
            }
        }
        summands.into_iter().fold(Term::literal(0), |sum, (test, terms)| {
            Term::op(
                Op::Add,
                [sum, Term::op(Op::Ite, [test, self.build_sum(&terms), Term::literal(0)])],
            )
        })
    }

    fn create_unknown(&mut self, role: Role) -> Term {
        self.roles.push(role);
        self.unknowns.push(Binding { name: "coefficient".into(), sort: Sort::Int });
        Term::leaf(Node::Variable(self.roles.len() - 1), Sort::Int)
    }

    fn build_sum(&mut self, params: &[Term]) -> Term {
        let offset = self.create_unknown(Role::Offset);
        params.iter().fold(offset, |sum, param| {
            Term::op(
                Op::Add,
                [sum, Term::op(Op::Mul, [self.create_unknown(Role::Slope), param.clone()])],
            )
        })
    }
}
