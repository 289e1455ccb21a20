//! Regular expressions. A value is its syntax tree, so two values may denote one language.

use std::fmt;
use std::ops::Range;

use bitvec::vec::BitVec;

use super::registry::{OperatorInstance, Theory, declare_operators};
use super::{Char, Compound, NaryAttribute, Op, Sampler, Sort, Value, Z3Encoding};

/// A match that takes more steps than this is undefined; nested complements can need very many.
const MAX_MATCH_STEPS: usize = 1 << 22;

declare_operators! {
    /// An operator on regular expressions.
    RegexOp {
        Nothing "re.none",
        All "re.all",
        AllChar "re.allchar",
        FromText "str.to_re",
        Range "re.range",
        Concat "re.++",
        Union "re.union",
        Inter "re.inter",
        Diff "re.diff",
        Star "re.*",
        Plus "re.+",
        Opt "re.opt",
        Comp "re.comp",
        Matches "str.in_re",
        Replace "str.replace_re",
        ReplaceAll "str.replace_re_all",
        IndexOf "str.indexof_re",
    } {
        /// `(_ re.^ count)`
        Power(u32) "re.^",
        /// `(_ re.loop min max)`
        Loop(u32, u32) "re.loop",
    }
}

/// Matches by propagating the set of positions of `text` that can be reached.
struct Matcher<'a> {
    text: &'a [Char],
    step_count: usize,
}

impl Matcher<'_> {
    fn collect_positions(&self, positions: impl IntoIterator<Item = usize>) -> BitVec {
        let mut set = BitVec::repeat(false, self.text.len() + 1);
        positions.into_iter().for_each(|position| set.set(position, true));
        set
    }

    /// The ends of the matches of `regex` that begin at one of `starts`.
    fn advance(&mut self, regex: &Value, starts: &BitVec) -> Option<BitVec> {
        use RegexOp::*;
        self.step_count += 1 + self.text.len() / 16;
        let Value::Regex(compound) = regex else { return None };
        let Op::Regex(op) = compound.op else { return None };
        let (text, Some(first)) = (self.text, starts.first_one()) else {
            return Some(starts.clone());
        };
        let consume = |length: usize, accepts: &dyn Fn(&[Char]) -> bool| {
            let ends = starts.iter_ones().map(|start| start + length);
            self.collect_positions(
                ends.filter(|&end| text.get(end - length..end).is_some_and(accepts)),
            )
        };
        Some(match (op, &compound.operands[..]) {
            _ if self.step_count > MAX_MATCH_STEPS => return None,
            (Nothing, _) => self.collect_positions([]),
            (All, _) => self.collect_positions(first..=text.len()),
            (AllChar, _) => consume(1, &|_| true),
            (FromText, [Value::Text(word)]) => consume(word.len(), &|part| *part == **word),
            (Range, [Value::Text(low), Value::Text(high)]) => consume(
                1,
                &|part| matches!((&**low, &**high), (&[low], &[high]) if (low..=high).contains(&part[0])),
            ),
            (Concat, [a, b]) => {
                let middles = self.advance(a, starts)?;
                self.advance(b, &middles)?
            }
            (Union, [a, b]) => self.advance(a, starts)? | self.advance(b, starts)?,
            (Inter | Diff | Comp, operands) => {
                let mut ends = self.collect_positions([]);
                for start in starts.iter_ones() {
                    let single = self.collect_positions([start]);
                    let left = match operands {
                        [a, _] => self.advance(a, &single)?,
                        _ => self.collect_positions(start..=text.len()),
                    };
                    let right = self.advance(operands.last()?, &single)?;
                    ends |= left & if op == Inter { right } else { !right };
                }
                ends
            }
            (Star, [a]) => self.repeat(a, starts, 0, u32::MAX)?,
            (Plus, [a]) => self.repeat(a, starts, 1, u32::MAX)?,
            (Opt, [a]) => self.repeat(a, starts, 0, 1)?,
            (Power(count), [a]) => self.repeat(a, starts, count, count)?,
            (Loop(min, max), _) if min > max => self.collect_positions([]),
            (Loop(min, max), [a]) => self.repeat(a, starts, min, max)?,
            _ => return None,
        })
    }

    fn repeat(&mut self, regex: &Value, starts: &BitVec, min: u32, max: u32) -> Option<BitVec> {
        let mut frontier = starts.clone();
        // After more repetitions than there are positions, the set no longer changes.
        for _ in 0..(min as usize).min(self.text.len() + 1) {
            frontier = self.advance(regex, &frontier)?;
        }
        let mut reached = frontier.clone();
        for _ in min..max {
            frontier = self.advance(regex, &frontier)? & !reached.clone();
            if frontier.not_any() {
                break;
            }
            reached |= &frontier;
        }
        Some(reached)
    }

    /// The leftmost, then shortest, match at or after `from` with at least `min_length` characters.
    /// The outer `None` means that the step limit was exceeded.
    fn find_match(
        &mut self,
        regex: &Value,
        from: usize,
        min_length: usize,
    ) -> Option<Option<Range<usize>>> {
        for start in from..=self.text.len() {
            let ends = self.advance(regex, &self.collect_positions([start]))?;
            if let Some(end) = ends.iter_ones().find(|&end| end >= start + min_length) {
                return Some(Some(start..end));
            }
        }
        Some(None)
    }
}

impl Theory for RegexOp {
    fn from_name(name: &str, indices: &[u32]) -> Option<Self> {
        match (name, indices) {
            ("re.^", &[count]) => Some(RegexOp::Power(count)),
            ("re.loop", &[min, max]) => Some(RegexOp::Loop(min, max)),
            ("str.in.re", []) => Some(RegexOp::Matches),
            ("str.to.re", []) => Some(RegexOp::FromText),
            ("re.nostr", []) => Some(RegexOp::Nothing),
            _ => RegexOp::find_plain(name, indices),
        }
    }

    fn name(self) -> &'static str {
        self.get_plain_name()
    }

    fn write_identifier(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            RegexOp::Power(count) => write!(f, "(_ re.^ {count})"),
            RegexOp::Loop(min, max) => write!(f, "(_ re.loop {min} {max})"),
            _ => f.write_str(self.name()),
        }
    }

    fn nary_attribute(self) -> NaryAttribute {
        use RegexOp::*;
        match self {
            Concat | Union | Inter | Diff => NaryAttribute::LeftAssoc,
            _ => NaryAttribute::Fixed,
        }
    }

    fn result_sort(self, operands: &[Sort]) -> Option<Sort> {
        use RegexOp::*;
        use Sort::{RegLan, String as Str};
        match (self, operands) {
            (Nothing | All | AllChar, [])
            | (FromText, [Str])
            | (Range, [Str, Str])
            | (Concat | Union | Inter | Diff, [RegLan, RegLan])
            | (Star | Plus | Opt | Comp | Power(_) | Loop(..), [RegLan]) => Some(RegLan),
            (Matches, [Str, RegLan]) => Some(Sort::Bool),
            (Replace | ReplaceAll, [Str, RegLan, Str]) => Some(Str),
            (IndexOf, [Str, RegLan, Sort::Int]) => Some(Sort::Int),
            _ => None,
        }
    }

    fn apply(self, operands: &[Value]) -> Option<Value> {
        if self.is_value_constructor() {
            return Compound::build(Op::Regex(self), operands.to_vec()).map(Value::Regex);
        }
        let [Value::Text(text), regex, rest @ ..] = operands else { return None };
        let mut matcher = Matcher { text, step_count: 0 };
        match (self, rest) {
            (RegexOp::Matches, []) => {
                let ends = matcher.advance(regex, &matcher.collect_positions([0]))?;
                Some(ends[text.len()].into())
            }
            (RegexOp::IndexOf, [Value::Int(from)]) => {
                let from = usize::try_from(from.to_i64_saturating()).unwrap_or(usize::MAX);
                Some(
                    matcher
                        .find_match(regex, from, 0)?
                        .map_or(-1, |found| found.start as i64)
                        .into(),
                )
            }
            (_, [Value::Text(new)]) => {
                let replaces_all = self == RegexOp::ReplaceAll;
                let (mut out, mut position) = (Vec::new(), 0);
                while let Some(found) = matcher.find_match(regex, position, replaces_all.into())? {
                    super::text::concat(&text[position..found.start], new, &mut out);
                    position = found.end;
                    if !replaces_all {
                        break;
                    }
                }
                out.extend(&text[position..]);
                Some(Value::Text(out[..].into()))
            }
            _ => None,
        }
    }

    fn is_value_constructor(self) -> bool {
        use RegexOp::*;
        !matches!(self, Matches | Replace | ReplaceAll | IndexOf)
    }

    fn encode_for_z3(self, _: &[Sort]) -> Option<Z3Encoding> {
        match self {
            RegexOp::Diff => Some("(re.inter a (re.comp b))".into()),
            RegexOp::Loop(min, max) if min > max => Some("re.none".into()),
            RegexOp::Power(0) | RegexOp::Loop(_, 0) => Some(r#"(str.to_re "")"#.into()),
            RegexOp::Power(count) => Some(format!("((_ re.loop {count} {count}) a)").into()),
            _ => None,
        }
    }

    fn list_default_operators(sort: Sort) -> Vec<OperatorInstance> {
        use RegexOp::*;
        if sort != Sort::RegLan {
            return Vec::new();
        }
        let operators = [
            (AllChar, vec![]),
            (FromText, vec![Sort::String]),
            (Concat, vec![sort, sort]),
            (Union, vec![sort, sort]),
            (Star, vec![sort]),
            (Comp, vec![sort]),
            (Matches, vec![Sort::String, sort]),
        ];
        operators.map(|(op, operands)| (Op::Regex(op), operands)).into()
    }

    fn sample_value(sort: Sort, sampler: &mut Sampler<'_>) -> Option<Value> {
        if sort != Sort::RegLan {
            return None;
        }
        let word = RegexOp::FromText.apply(&[sampler.sample_part(Sort::String)?])?;
        if sampler.distribution.is_multiple_of(2) {
            Some(word)
        } else {
            RegexOp::Star.apply(&[word])
        }
    }
}
