//! The operators of a string grammar, and the closed terms that it has for strings and numbers.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::guide::template::instantiate;
use crate::problem::{Function, RuleBody, Term};
use crate::theory::{Char, Op, Sort, Text, Value, text};

/// Numbers up to this magnitude are built by adding literals.
const MAX_SUM: i64 = 64;
/// Longer strings are not built from pieces.
const MAX_TEXT_LEN: usize = 200;

/// What a grammar can express, disregarding its nonterminals.
pub struct Vocabulary {
    /// Each operator with the sort of its last operand; `None` if there is no grammar.
    operators: Option<HashSet<(Op, Sort)>>,
    any_constant_sorts: Vec<Sort>,
    literals: Vec<Value>,
    /// The numbers that sums are built from, computed on first use.
    addends: Option<Vec<(i64, Term)>>,
    /// `None` also marks a construction in progress, which breaks cycles.
    cache: HashMap<Value, Option<Term>>,
}

impl Vocabulary {
    /// Collects the operators and literals of the grammar of `function`.
    pub fn new(function: &Function) -> Vocabulary {
        let rules = || function.grammar.rules().map(|(_, rule)| rule);
        let operators = rules().filter_map(|rule| {
            Some((rule.as_single_op()?, function.grammar[*rule.operands.last()?].sort))
        });
        let any_constant_sorts = rules().filter_map(|rule| match rule.body {
            RuleBody::AnyConstant(sort) => Some(sort),
            _ => None,
        });
        Vocabulary {
            operators: function.restricted.then(|| operators.collect()),
            any_constant_sorts: any_constant_sorts.collect(),
            literals: rules().filter_map(|rule| rule.template()?.as_literal().cloned()).collect(),
            addends: None,
            cache: HashMap::default(),
        }
    }

    /// Whether the grammar applies `op` with a last operand of `sort`.
    pub fn has_operator(&self, op: Op, sort: Sort) -> bool {
        match &self.operators {
            Some(operators) => operators.contains(&(op, sort)),
            None => !matches!(op, Op::Primitive(_) | Op::Extension(_)),
        }
    }

    /// Iterates over the string literals of the grammar.
    pub fn iter_strings(&self) -> impl Iterator<Item = &Text> {
        self.literals.iter().filter_map(Value::as_text)
    }

    /// Whether some closed term has the character `code`.
    pub fn has_character(&self, code: Char) -> bool {
        self.allows_any_constant(Sort::String)
            || text::is_digit(code) && self.has_operator(Op::StrFromInt, Sort::Int)
            || self.iter_strings().any(|literal| literal.contains(&code))
    }

    fn allows_any_constant(&self, sort: Sort) -> bool {
        self.operators.is_none() || self.any_constant_sorts.contains(&sort)
    }

    /// Builds a small closed term whose value is `value`.
    pub fn build_constant(&mut self, value: &Value) -> Option<Term> {
        if self.allows_any_constant(value.sort()) || self.literals.contains(value) {
            return Some(Term::literal(value.clone()));
        }
        if let Some(cached) = self.cache.get(value) {
            return cached.clone();
        }
        if value.sort() == Sort::Int && self.addends.is_none() {
            self.addends = Some(self.collect_addends());
        }
        self.cache.insert(value.clone(), None);
        let term = match value {
            Value::Int(number) => {
                self.build_number(number.to_i64().filter(|&number| number != i64::MIN)?)
            }
            Value::Text(chars) if chars.is_empty() => self.build_empty_string(),
            Value::Text(chars) if chars.len() <= MAX_TEXT_LEN => self.build_string(chars),
            Value::Bool(truth) => {
                self.apply_to_constants(Op::Eq, [0.into(), i64::from(!truth).into()])
            }
            _ => None,
        };
        self.cache.insert(value.clone(), term.clone());
        term
    }

    fn apply_to_constants<const N: usize>(&mut self, op: Op, values: [Value; N]) -> Option<Term> {
        self.has_operator(op, values[N - 1].sort()).then_some(())?;
        let operands = values.iter().map(|value| self.build_constant(value));
        Term::try_op(op, operands.collect::<Option<Vec<_>>>()?)
    }

    /// The integer literals, the lengths of the string literals, and 10 as a parsed numeral.
    fn collect_addends(&self) -> Vec<(i64, Term)> {
        let has_length = self.has_operator(Op::StrLen, Sort::String);
        let terms = self.literals.iter().filter_map(|value| match value {
            Value::Int(_) => Some(Term::literal(value.clone())),
            Value::Text(_) if has_length => {
                Some(Term::op(Op::StrLen, [Term::literal(value.clone())]))
            }
            _ => None,
        });
        let has_ten = [0, 1].iter().all(|&digit| self.literals.contains(&digit.into()))
            && self.has_operator(Op::StrFromInt, Sort::Int)
            && self.has_operator(Op::StrToInt, Sort::String)
            && self.has_operator(Op::StrConcat, Sort::String);
        let ten = "(str.to_int (str.++ (str.from_int 1) (str.from_int 0)))";
        let terms = terms.chain(has_ten.then(|| instantiate(ten, &[]))).sorted_by_key(Term::size);
        let evaluated =
            terms.filter_map(|term| Some((term.evaluate(&[])?.as_int()?.to_i64()?, term)));
        let small = evaluated.filter(|(number, _)| number.unsigned_abs() < 1 << 32);
        small.unique_by(|(number, _)| *number).take(24).collect()
    }

    fn build_number(&mut self, number: i64) -> Option<Term> {
        let mut candidates = Vec::new();
        for (addend, term) in self.addends.clone().unwrap_or_default() {
            candidates.extend((addend == number).then(|| term.clone()));
            for (op, sign) in [(Op::Add, 1), (Op::Sub, -1)] {
                let rest = number.saturating_sub(sign * addend);
                if number.abs() <= MAX_SUM
                    && rest.abs() < number.abs()
                    && self.has_operator(op, Sort::Int)
                    && let Some(rest) = self.build_constant(&rest.into())
                {
                    candidates.push(Term::op(op, [rest, term.clone()]));
                }
            }
        }
        candidates.extend(match number {
            ..0 => self.apply_to_constants(Op::Sub, [0.into(), (-number).into()]),
            0 => self.apply_to_constants(Op::Sub, [1.into(), 1.into()]),
            1..10 => None,
            _ => self.apply_to_constants(Op::StrToInt, [number.to_string().as_str().into()]),
        });
        candidates.into_iter().min_by_key(Term::size)
    }

    fn build_empty_string(&mut self) -> Option<Term> {
        self.apply_to_constants(Op::StrFromInt, [(-1).into()]).or_else(|| {
            let literal = Value::Text(self.iter_strings().next()?.clone());
            self.apply_to_constants(Op::StrSubstr, [literal, 0.into(), 0.into()])
        })
    }

    /// Concatenates the cheapest sequence of pieces that spells `chars`.
    fn build_string(&mut self, chars: &[Char]) -> Option<Term> {
        let has_concat = self.has_operator(Op::StrConcat, Sort::String);
        let mut suffixes: Vec<Option<Term>> = vec![None; chars.len()];
        for start in (0..chars.len()).rev() {
            for end in start + 1..=chars.len() {
                let piece = self.build_piece(&chars[start..end]);
                if piece.is_none() && end > start + 2 && !self.is_in_literal(&chars[start..end]) {
                    break;
                }
                let whole = piece.and_then(|piece| match suffixes.get(end) {
                    Some(rest) if has_concat => {
                        Some(Term::op(Op::StrConcat, [piece, rest.clone()?]))
                    }
                    rest => rest.is_none().then_some(piece),
                });
                suffixes[start] =
                    suffixes[start].take().into_iter().chain(whole).min_by_key(Term::size);
            }
        }
        suffixes.swap_remove(0)
    }

    fn is_in_literal(&self, chars: &[Char]) -> bool {
        self.iter_strings().any(|literal| text::find_substring(literal, chars).is_some())
    }

    /// Builds `chars` as a literal, a substring of one, or a short numeral.
    fn build_piece(&mut self, chars: &[Char]) -> Option<Term> {
        let occurrences = self.iter_strings().filter_map(|literal| {
            Some((literal.clone(), text::find_substring(literal, chars)? as i64))
        });
        let mut candidates = Vec::new();
        for (literal, start) in occurrences.collect_vec() {
            if literal.len() == chars.len() {
                return Some(Term::literal(Value::Text(literal)));
            }
            let is_suffix = start as usize + chars.len() == literal.len();
            let (literal, start) = (Value::Text(literal), Value::from(start));
            if chars.len() == 1 {
                candidates
                    .extend(self.apply_to_constants(Op::StrAt, [literal.clone(), start.clone()]));
            }
            let whole_len = literal.as_text().map(|text| text.len()).filter(|_| is_suffix);
            for len in [chars.len()].into_iter().chain(whole_len) {
                let operands = [literal.clone(), start.clone(), (len as i64).into()];
                candidates.extend(self.apply_to_constants(Op::StrSubstr, operands));
            }
        }
        let is_numeral = chars.len() == 1 || chars.len() == 2 && chars[0] != Char::from('0');
        if is_numeral && chars.iter().all(|&code| text::is_digit(code)) {
            let number = Value::Int(text::to_int(chars));
            candidates.extend(self.apply_to_constants(Op::StrFromInt, [number]));
        }
        candidates.into_iter().min_by_key(Term::size)
    }
}
