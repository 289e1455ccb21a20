//! Generates unlabelled inputs that resemble the examples, on which programs are compared.

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::problem::{Example, Term};
use crate::theory::{Bits, Char, Value, text};

/// The number of examples that inputs are derived from.
const MAX_SOURCE_EXAMPLES: usize = 32;

/// Derives inputs from examples by mutation. The sequence is deterministic.
pub struct InputGenerator<'a> {
    examples: &'a [Example],
    /// Literals that programs test for.
    keywords: Vec<Value>,
    rng: Xoshiro256PlusPlus,
}

impl<'a> InputGenerator<'a> {
    /// Creates a generator from at least one example, which takes the literals of `programs` as
    /// keywords.
    pub fn new<'t>(
        examples: &'a [Example],
        programs: impl IntoIterator<Item = &'t Term>,
    ) -> InputGenerator<'a> {
        let subterms = programs.into_iter().flat_map(Term::collect_subterms);
        InputGenerator {
            examples: &examples[..examples.len().min(MAX_SOURCE_EXAMPLES)],
            keywords: subterms.filter_map(|term| term.as_literal().cloned()).unique().collect(),
            rng: Xoshiro256PlusPlus::seed_from_u64(0),
        }
    }

    /// Generates `count` inputs in the examples' format: words and numbers vary, and punctuation
    /// does not.
    pub fn generate_typical_inputs(&mut self, count: usize) -> Vec<Vec<Value>> {
        let examples = self.examples.iter().cycle().take(count);
        let mutate_row = |example: &Example| {
            let columns = example.inputs.iter().enumerate();
            columns.map(|(column, value)| self.mutate_value(column, value)).collect()
        };
        examples.map(mutate_row).collect()
    }

    /// Generates `count` inputs that depart from the examples' format: spans are deleted, repeated
    /// or replaced by keywords.
    pub fn generate_irregular_inputs(&mut self, count: usize) -> Vec<Vec<Value>> {
        let mut rows = self.generate_typical_inputs(count);
        for value in rows.iter_mut().flatten() {
            let keyword = self.keywords.choose(&mut self.rng).cloned();
            match (&*value, keyword) {
                (Value::Text(chars), keyword) => *value = self.splice_text(chars, keyword),
                (_, Some(keyword)) if keyword.sort() == value.sort() && self.rng.random() => {
                    *value = keyword
                }
                _ => {}
            }
        }
        rows
    }

    fn splice_text(&mut self, chars: &[Char], keyword: Option<Value>) -> Value {
        let mut tokens = split_tokens(chars).map(<[Char]>::to_vec).collect_vec();
        let start = self.rng.random_range(0..=tokens.len());
        let span = start..tokens.len().min(start + self.rng.random_range(1..=4));
        match (self.rng.random_range(0..4), keyword) {
            (0, Some(Value::Text(keyword))) => tokens.insert(start, keyword.to_vec()),
            (0 | 1, Some(Value::Int(number))) => {
                let is_number = |token: &&mut Vec<Char>| text::is_digit(token[0]);
                for token in tokens.iter_mut().filter(is_number).filter(|_| self.rng.random()) {
                    token.clear();
                    text::from_int(&number.abs(), token);
                }
            }
            (2, _) => drop(tokens.drain(span)),
            _ => tokens.insert(start, tokens[span].concat().repeat(self.rng.random_range(1..=3))),
        }
        Value::Text(tokens.concat()[..].into())
    }

    fn mutate_value(&mut self, column: usize, value: &Value) -> Value {
        match value {
            Value::Text(chars) => {
                let tokens = split_tokens(chars).flat_map(|token| self.mutate_token(column, token));
                Value::Text(tokens.collect_vec()[..].into())
            }
            Value::Int(number) => {
                let radius = number.abs().to_i64_saturating().clamp(2, 1 << 40);
                Value::Int(number.add(&self.rng.random_range(-radius..=radius).into()))
            }
            Value::Bits(bits) => {
                Bits::new(self.rng.random::<u64>() >> self.rng.random_range(0..2), bits.width())
                    .into()
            }
            Value::Bool(_) => Value::Bool(self.rng.random()),
            _ => {
                self.examples[self.rng.random_range(0..self.examples.len())].inputs[column].clone()
            }
        }
    }

    fn mutate_token(&mut self, column: usize, token: &[Char]) -> Vec<Char> {
        let is_number = text::is_digit(token[0]);
        let contains_token = |value: &Value| {
            value.as_text().is_some_and(|chars| text::find_substring(chars, token).is_some())
        };
        let is_label = || {
            self.examples.len() > 1
                && token.len() > 1
                && self.examples.iter().all(|example| contains_token(&example.inputs[column]))
        };
        let is_keyword =
            || !is_number && token.len() > 1 && self.keywords.iter().any(contains_token);
        if !text::is_alphanumeric(token[0])
            || is_label()
            || is_keyword()
            || self.rng.random_ratio(1, 4)
        {
            return token.to_vec();
        }
        let mut mutated = token.to_vec();
        match self.rng.random_range(0..if is_number { 8 } else { 3 }) {
            0 if mutated.len() > 1 => drop(mutated.pop()),
            1 => mutated.push(token[token.len() - 1]),
            _ => {}
        }
        for (index, code) in mutated.iter_mut().enumerate() {
            let range = match char::from_u32(*code) {
                Some('1'..='9') if index == 0 => b'1'..=b'9',
                Some('0'..='9') => b'0'..=b'9',
                // A word keeps its stem, which programs may test for.
                Some('a'..='z') if index >= 3 => b'a'..=b'z',
                Some('A'..='Z') if index >= 3 || token.len() == 1 => b'A'..=b'Z',
                _ => continue,
            };
            *code = self.rng.random_range(range).into();
        }
        mutated
    }
}

/// Splits `chars` into runs of digits, runs of letters and single other characters.
pub fn split_tokens(chars: &[Char]) -> impl Iterator<Item = &[Char]> {
    chars.chunk_by(|&left, &right| is_same_token(left, right))
}

/// Whether the adjacent characters `left` and `right` are both digits or both letters.
pub fn is_same_token(left: Char, right: Char) -> bool {
    text::is_alphanumeric(left)
        && text::is_alphanumeric(right)
        && text::is_digit(left) == text::is_digit(right)
}
