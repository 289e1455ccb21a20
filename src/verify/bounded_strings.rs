//! Decides a formula that bounds the length of each of its string variables, by translation to
//! bit-vectors.
//!
//! A string is a fixed number of character codes, padded with zeros. The supported operators compare
//! characters only for equality, so it suffices to have one code for each character of a literal and
//! one for each position of a variable.

use foldhash::HashMap;
use itertools::Itertools;

use crate::problem::{Binding, Evaluator, Node, Term, ensure_stack};
use crate::rewrite::linear::LinearForm;
use crate::rewrite::simplify::simplify_term;
use crate::rewrite::terms::{build_binary, build_conditional};
use crate::runtime::{Context, WorkBudget, tuning};
use crate::smt::Satisfiability;
use crate::smt::builtin::Solver;
use crate::theory::{Bits, Char, Op, Sort, Value};

/// The maximum length of any string in the formula. The encoding is quadratic in it.
const MAX_LENGTH: usize = 64;
const MAX_SUBTERMS: usize = 400;
const CODE_WIDTH: u32 = 6;
/// The width of an integer in two's complement.
const INT_WIDTH: u32 = 10;

#[derive(Clone)]
enum Encoding {
    Bool(Term),
    /// A bit-vector, and a bound on the magnitude of its signed value.
    Int(Term, usize),
    Text(Vec<Term>),
}

#[derive(Default)]
struct Encoder {
    /// The character of each nonzero code that a literal uses.
    alphabet: Vec<Char>,
    cache: HashMap<Term, Encoding>,
}

/// Whether some point makes `formula` true; `None` if a length is unbounded, an operator is not
/// supported or the work limit is reached.
pub(super) fn check_sat(
    variables: &[Binding],
    formula: &Term,
    context: &Context,
) -> Option<Satisfiability> {
    let is_text = |variable: &Binding| variable.sort == Sort::String;
    (!variables.is_empty() && variables.iter().all(is_text)).then_some(())?;
    let normal = simplify_term(formula);
    (normal.collect_subterms().len() <= MAX_SUBTERMS).then_some(())?;
    let (mut encoder, mut codes, mut lengths) = (Encoder::default(), Vec::new(), Vec::new());
    let mut conjuncts = Vec::new();
    for index in 0..variables.len() {
        let variable = Term::leaf(Node::Variable(index), Sort::String);
        let length = find_length_bound(&normal, &Term::op(Op::StrLen, [variable.clone()]))?;
        let to_variable = |index| Term::leaf(Node::Variable(index), Sort::BitVec(CODE_WIDTH));
        let text = (codes.len()..codes.len() + length).map(to_variable).collect_vec();
        let is_padded =
            |(code, next)| build_binary(Op::Implies, &is_padding(code), &is_padding(next));
        conjuncts.extend(text.iter().tuple_windows().map(is_padded));
        codes.extend(text.iter().map(|code| Binding { name: "code".into(), sort: code.sort() }));
        lengths.push(length);
        encoder.cache.insert(variable, Encoding::Text(text));
    }
    conjuncts.push(encoder.encode_bool(&normal)?);
    (encoder.alphabet.len() + codes.len() < 1 << CODE_WIDTH).then_some(())?;
    let mut solver = Solver::from_formula(&codes, &fold_terms(Op::And, conjuncts));
    let run_solver = |budget: &mut WorkBudget| solver.check_sat(&[], budget);
    if !WorkBudget::new(context)
        .run_with_limit(tuning::VERIFY_BOUNDED_STRINGS_BOUNDED_STRING_BUDGET.get(), run_solver)?
    {
        return Some(Satisfiability::Unsat);
    }
    let unused = (Char::from('0')..).filter(|character| !encoder.alphabet.contains(character));
    let characters =
        encoder.alphabet.iter().copied().chain(unused).take(1 << CODE_WIDTH).collect_vec();
    let mut model = solver.extract_model(&codes)?.into_iter();
    let decode_code =
        |code: Value| Some(characters[(code.as_bits()?.to_u64()? as usize).checked_sub(1)?]);
    let decode_text = |length| {
        Value::Text(model.by_ref().take(length).filter_map(decode_code).collect_vec()[..].into())
    };
    let point = lengths.into_iter().map(decode_text).collect_vec();
    let value = Evaluator { variables: &point, bodies: &[] }.evaluate(formula, &[]);
    (value == Some(true.into())).then_some(Satisfiability::Sat(point))
}

/// Returns an upper bound that `formula`, which must be in normal form, implies for `length`.
fn find_length_bound(formula: &Term, length: &Term) -> Option<usize> {
    let bounds = formula.operands().iter().map(|operand| find_length_bound(operand, length));
    match formula.as_op()? {
        Op::And if formula.size() < 1 << 16 => bounds.flatten().min(),
        Op::Or if formula.size() < 1 << 16 => bounds.collect::<Option<Vec<_>>>()?.into_iter().max(),
        _ => {
            let (1, rest) = LinearForm::from_comparison(formula)?.0.split_off(length) else {
                return None;
            };
            let bound = usize::try_from(-rest.constant).ok()?;
            (rest.terms.is_empty() && bound <= MAX_LENGTH).then_some(bound)
        }
    }
}

fn build_code(code: usize) -> Term {
    Term::literal(Bits::new(code as u64, CODE_WIDTH))
}

fn build_int(number: i64) -> Term {
    Term::literal(Bits::new(number as u64, INT_WIDTH))
}

fn is_padding(code: &Term) -> Term {
    build_binary(Op::Eq, code, &build_code(0))
}

fn get_code(text: &[Term], index: usize) -> Term {
    text.get(index).cloned().unwrap_or_else(|| build_code(0))
}

/// Builds the `and` or the `or` of `formulas`.
fn fold_terms(op: Op, formulas: impl IntoIterator<Item = Term>) -> Term {
    let folded = formulas.into_iter().tree_reduce(|left, right| Term::op(op, [left, right]));
    folded.unwrap_or_else(|| Term::literal(op == Op::And))
}

/// Builds the value of the first of `cases` whose test holds, else `default`.
fn select_case(cases: impl DoubleEndedIterator<Item = (Term, Term)>, default: Term) -> Term {
    cases.rfold(default, |otherwise, (test, then)| build_conditional(&test, &then, &otherwise))
}

/// Builds the test of `number` against each index below `count`.
fn decode_index(number: &Term, count: usize) -> Vec<Term> {
    (0..count as i64).map(|index| build_binary(Op::Eq, number, &build_int(index))).collect()
}

fn encode_length(text: &[Term]) -> Term {
    let cases =
        text.iter().enumerate().map(|(index, code)| (is_padding(code), build_int(index as i64)));
    select_case(cases, build_int(text.len() as i64))
}

fn encode_substring(text: &[Term], start: &Term, length: &Term) -> Vec<Term> {
    let starts = decode_index(start, text.len());
    let encode_code = |offset: usize| {
        let cases = starts.iter().cloned().zip(text[offset..].iter().cloned());
        let is_inside = build_binary(Op::BvSlt, &build_int(offset as i64), length);
        build_conditional(&is_inside, &select_case(cases, build_code(0)), &build_code(0))
    };
    (0..text.len()).map(encode_code).collect()
}

fn encode_concatenation(left: &[Term], right: &[Term]) -> Vec<Term> {
    let lengths = decode_index(&encode_length(left), left.len() + 1);
    let encode_code = |index: usize| {
        let offsets = (index + 1).saturating_sub(right.len())..=index.min(left.len());
        let cases = offsets.map(|offset| (lengths[offset].clone(), right[index - offset].clone()));
        select_case(cases, get_code(left, index))
    };
    (0..left.len() + right.len()).map(encode_code).collect()
}

fn encode_index_of(text: &[Term], part: &[Term], start: &Term) -> Term {
    let is_match = |index: usize| {
        let codes = part.iter().enumerate().map(|(offset, code)| {
            build_binary(
                Op::Or,
                &is_padding(code),
                &build_binary(Op::Eq, code, &get_code(text, index + offset)),
            )
        });
        let is_inside =
            index.checked_sub(1).map(|last| Term::op(Op::Not, [is_padding(&text[last])]));
        // A negative start is large as an unsigned number.
        let is_after_start = build_binary(Op::BvUle, start, &build_int(index as i64));
        fold_terms(Op::And, codes.chain(is_inside).chain([is_after_start]))
    };
    select_case(
        (0..=text.len()).map(|index| (is_match(index), build_int(index as i64))),
        build_int(-1),
    )
}

/// Expresses a string operator by `str.len`, `str.substr`, `str.++` and `str.indexof`.
fn reduce_operator(term: &Term) -> Option<Term> {
    let (zero, one) = (Term::literal(0), Term::literal(1));
    let length = |text: &Term| Term::op(Op::StrLen, [text.clone()]);
    let apply = |op: Op, operands: [&Term; 3]| Term::op(op, operands.map(Term::clone));
    Some(match (term.as_op()?, term.operands()) {
        (Op::StrAt, [text, index]) => apply(Op::StrSubstr, [text, index, &one]),
        (Op::StrContains, [text, part]) => {
            build_binary(Op::Le, &zero, &apply(Op::StrIndexOf, [text, part, &zero]))
        }
        (Op::StrPrefixOf, [part, text]) => {
            build_binary(Op::Eq, &zero, &apply(Op::StrIndexOf, [text, part, &zero]))
        }
        (Op::StrSuffixOf, [part, text]) => {
            let start = build_binary(Op::Sub, &length(text), &length(part));
            build_binary(Op::Eq, part, &apply(Op::StrSubstr, [text, &start, &length(part)]))
        }
        (Op::StrReplace, [text, part, replacement]) => {
            let index = apply(Op::StrIndexOf, [text, part, &zero]);
            let end = build_binary(Op::Add, &index, &length(part));
            let head = build_binary(
                Op::StrConcat,
                &apply(Op::StrSubstr, [text, &zero, &index]),
                replacement,
            );
            let replaced = build_binary(
                Op::StrConcat,
                &head,
                &apply(Op::StrSubstr, [text, &end, &length(text)]),
            );
            build_conditional(&build_binary(Op::Lt, &index, &zero), text, &replaced)
        }
        _ => return None,
    })
}

impl Encoder {
    fn encode_bool(&mut self, formula: &Term) -> Option<Term> {
        if let Encoding::Bool(encoded) = self.encode_term(formula)? { Some(encoded) } else { None }
    }

    fn encode_term(&mut self, term: &Term) -> Option<Encoding> {
        if let Some(cached) = self.cache.get(term) {
            return Some(cached.clone());
        }
        let encoding = ensure_stack(|| match (term.as_literal(), reduce_operator(term)) {
            (Some(value), _) => self.encode_value(value),
            (_, Some(reduced)) => self.encode_term(&reduced),
            _ => self.encode_operation(term),
        })?;
        let is_in_range = match &encoding {
            Encoding::Bool(_) => true,
            Encoding::Int(_, magnitude) => *magnitude < 1 << (INT_WIDTH - 1),
            Encoding::Text(text) => text.len() <= MAX_LENGTH,
        };
        self.cache.insert(term.clone(), encoding.clone());
        is_in_range.then_some(encoding)
    }

    fn encode_value(&mut self, value: &Value) -> Option<Encoding> {
        let mut encode_character = |character: &Char| {
            let index =
                self.alphabet.iter().position(|other| other == character).unwrap_or_else(|| {
                    self.alphabet.push(*character);
                    self.alphabet.len() - 1
                });
            build_code(index + 1)
        };
        match value {
            Value::Bool(truth) => Some(Encoding::Bool(Term::literal(*truth))),
            Value::Int(int) => int
                .to_i64()
                .map(|number| Encoding::Int(build_int(number), number.unsigned_abs() as usize)),
            Value::Text(text) => {
                Some(Encoding::Text(text.iter().map(&mut encode_character).collect()))
            }
            _ => None,
        }
    }

    fn encode_operation(&mut self, term: &Term) -> Option<Encoding> {
        let op = term.as_op()?;
        let operands = term.operands().iter().map(|operand| self.encode_term(operand));
        let operands: Vec<Encoding> = operands.collect::<Option<_>>()?;
        match operands.len() > 2 && matches!(op, Op::And | Op::Or | Op::Add | Op::Sub) {
            true => operands[1..].iter().try_fold(operands[0].clone(), |left, right| {
                apply_operator(op, &[left, right.clone()])
            }),
            false => apply_operator(op, &operands),
        }
    }
}

fn apply_operator(op: Op, operands: &[Encoding]) -> Option<Encoding> {
    use Encoding::{Bool, Int, Text};
    let zip_codes = |left: &[Term], right: &[Term], combine: &dyn Fn(&Term, &Term) -> Term| {
        let indices = 0..left.len().max(right.len());
        indices.map(|index| combine(&get_code(left, index), &get_code(right, index))).collect_vec()
    };
    Some(match (op, operands) {
        (Op::Not, [Bool(operand)]) => Bool(Term::op(op, [operand.clone()])),
        (_, [Bool(left), Bool(right)]) | (Op::Eq, [Int(left, _), Int(right, _)]) => {
            Bool(build_binary(op, left, right))
        }
        (Op::Lt, [Int(left, _), Int(right, _)]) => Bool(build_binary(Op::BvSlt, left, right)),
        (Op::Le, [Int(left, _), Int(right, _)]) => Bool(build_binary(Op::BvSle, left, right)),
        (Op::Neg, [Int(operand, bound)]) => Int(Term::op(Op::BvNeg, [operand.clone()]), *bound),
        (Op::Add, [Int(left, a), Int(right, b)]) => {
            Int(build_binary(Op::BvAdd, left, right), a + b)
        }
        (Op::Sub, [Int(left, a), Int(right, b)]) => {
            Int(build_binary(Op::BvSub, left, right), a + b)
        }
        (Op::Mul, [Int(left, a), Int(right, b)]) => {
            Int(build_binary(Op::BvMul, left, right), a * b)
        }
        (Op::Ite, [Bool(test), Bool(then), Bool(otherwise)]) => {
            Bool(build_conditional(test, then, otherwise))
        }
        (Op::Ite, [Bool(test), Int(then, a), Int(otherwise, b)]) => {
            Int(build_conditional(test, then, otherwise), *a.max(b))
        }
        (Op::Ite, [Bool(test), Text(then), Text(otherwise)]) => {
            Text(zip_codes(then, otherwise, &|then, otherwise| {
                build_conditional(test, then, otherwise)
            }))
        }
        (Op::Eq, [Text(left), Text(right)]) => Bool(fold_terms(
            Op::And,
            zip_codes(left, right, &|left, right| build_binary(op, left, right)),
        )),
        (Op::StrLen, [Text(text)]) => Int(encode_length(text), text.len()),
        (Op::StrConcat, [Text(left), Text(right)]) => Text(encode_concatenation(left, right)),
        (Op::StrSubstr, [Text(text), Int(start, _), Int(length, bound)]) => {
            Text(encode_substring(text, start, length).into_iter().take(*bound).collect())
        }
        (Op::StrIndexOf, [Text(text), Text(part), Int(start, _)]) => {
            Int(encode_index_of(text, part, start), text.len().max(1))
        }
        _ => return None,
    })
}
