//! Sequences, with cvc5's operator names. They share the semantics of [`text`].

use std::fmt;

use super::registry::{OperatorInstance, Theory, declare_operators};
use super::{Collection, NaryAttribute, Op, Sampler, Sort, Value, Z3Encoding, text};

/// Longer sequences are undefined, so that evaluating a term cannot exhaust memory.
const MAX_LENGTH: usize = 1 << 14;

declare_operators! {
    /// An operator on sequences.
    SeqOp {
        Unit "seq.unit",
        Concat "seq.++",
        Len "seq.len",
        Extract "seq.extract",
        At "seq.at",
        Nth "seq.nth",
        Update "seq.update",
        Rev "seq.rev",
        IndexOf "seq.indexof",
        Replace "seq.replace",
        ReplaceAll "seq.replace_all",
        Contains "seq.contains",
        PrefixOf "seq.prefixof",
        SuffixOf "seq.suffixof",
    } {
        /// `(as seq.empty (Seq element))`
        Empty(&'static Sort) "seq.empty",
    }
}

impl Theory for SeqOp {
    fn from_name(name: &str, indices: &[u32]) -> Option<Self> {
        SeqOp::find_plain(name, indices)
    }

    fn name(self) -> &'static str {
        self.get_plain_name()
    }

    fn write_identifier(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SeqOp::Empty(element) => write!(f, "(as seq.empty {})", Sort::Seq(element)),
            _ => f.write_str(self.name()),
        }
    }

    fn nary_attribute(self) -> NaryAttribute {
        if self == SeqOp::Concat { NaryAttribute::LeftAssoc } else { NaryAttribute::Fixed }
    }

    fn result_sort(self, operands: &[Sort]) -> Option<Sort> {
        use SeqOp::*;
        use Sort::{Bool, Int};
        let (seq, element, rest) = match (self, operands) {
            (Empty(element), []) => return Some(Sort::Seq(element)),
            (Unit, [element]) => {
                return element.has_canonical_values().then(|| Sort::seq(*element));
            }
            (_, [seq @ Sort::Seq(element), rest @ ..]) => (*seq, **element, rest),
            _ => return None,
        };
        let (expected, result): (&[Sort], Sort) = match self {
            Concat => (&[seq], seq),
            Len => (&[], Int),
            Extract => (&[Int, Int], seq),
            At => (&[Int], seq),
            Nth => (&[Int], element),
            Update => (&[Int, seq], seq),
            Rev => (&[], seq),
            IndexOf => (&[seq, Int], Int),
            Replace | ReplaceAll => (&[seq, seq], seq),
            Contains | PrefixOf | SuffixOf => (&[seq], Bool),
            Empty(_) | Unit => return None,
        };
        (rest == expected).then_some(result)
    }

    fn apply(self, operands: &[Value]) -> Option<Value> {
        use SeqOp::*;
        use Value::{Int, Seq};
        let (first, rest) = match (self, operands) {
            (Empty(element), []) => return Some(Seq(Collection::build(*element, Vec::new()))),
            (Unit, [element]) => {
                return Some(Seq(Collection::build(element.sort(), operands.to_vec())));
            }
            (_, [Seq(first), rest @ ..]) => (first, rest),
            _ => return None,
        };
        let (a, mut out) = (&first.elements[..], Vec::new());
        let extract = |start: &super::Int, count| {
            &a[text::substr_range(a.len(), start.to_i64_saturating(), count)]
        };
        match (self, rest) {
            (Len, []) => return Some((a.len() as i64).into()),
            (Nth, [Int(index)]) => return extract(index, 1).first().cloned(),
            (IndexOf, [Seq(b), Int(from)]) => {
                return Some(text::index_of(a, &b.elements, from.to_i64_saturating()).into());
            }
            (Contains, [Seq(b)]) => {
                return Some(text::find_substring(a, &b.elements).is_some().into());
            }
            (PrefixOf, [Seq(b)]) => return Some(b.elements.starts_with(a).into()),
            (SuffixOf, [Seq(b)]) => return Some(b.elements.ends_with(a).into()),
            (Concat, [Seq(b)]) => text::concat(a, &b.elements, &mut out),
            (Extract, [Int(start), Int(count)]) => {
                out = extract(start, count.to_i64_saturating()).to_vec()
            }
            (At, [Int(index)]) => out = extract(index, 1).to_vec(),
            (Update, [Int(start), Seq(b)]) => {
                out = text::update(a, start.to_i64_saturating(), &b.elements)
            }
            (Rev, []) => out.extend(a.iter().rev().cloned()),
            (Replace, [Seq(old), Seq(new)]) => {
                text::replace(a, &old.elements, &new.elements, &mut out)
            }
            (ReplaceAll, [Seq(old), Seq(new)])
                if a.len() * new.elements.len() <= 16 * MAX_LENGTH =>
            {
                text::replace_all(a, &old.elements, &new.elements, &mut out)
            }
            _ => return None,
        }
        (out.len() <= MAX_LENGTH).then(|| Seq(Collection::build(first.element_sort, out)))
    }

    fn is_value_constructor(self) -> bool {
        matches!(self, SeqOp::Empty(_) | SeqOp::Unit | SeqOp::Concat)
    }

    /// `operands` may also start with `String`, on which z3 has the same operators.
    fn encode_for_z3(self, operands: &[Sort]) -> Option<Z3Encoding> {
        let sort = if let SeqOp::Empty(element) = self { Sort::Seq(element) } else { operands[0] };
        let sort = sort.format_for_z3();
        let define = |name: &str, params: &str, body: String| {
            Some(format!("(define-fun-rec |{name} {sort}| ({params}) {sort} {body})"))
        };
        let (template, definition) = match self {
            SeqOp::Empty(_) => (format!("(as seq.empty {sort})"), None),
            SeqOp::Update => {
                let replaced = "(seq.++ (seq.extract a 0 b) (seq.extract c 0 (- (seq.len a) b)) \
                                (seq.extract a (+ b (seq.len c)) (seq.len a)))";
                (format!("(ite (and (<= 0 b) (< b (seq.len a))) {replaced} a)"), None)
            }
            SeqOp::Rev => {
                let tail = format!("(|rev {sort}| (seq.extract a 1 (- (seq.len a) 1)))");
                let body = format!("(ite (<= (seq.len a) 1) a (seq.++ {tail} (seq.at a 0)))");
                (format!("(|rev {sort}| a)"), define("rev", &format!("(a {sort})"), body))
            }
            SeqOp::ReplaceAll => {
                let rest = "(seq.extract a (+ (seq.indexof a b 0) (seq.len b)) (seq.len a))";
                let body = format!(
                    "(ite (or (= (seq.len b) 0) (not (seq.contains a b))) a (seq.++ \
                     (seq.extract a 0 (seq.indexof a b 0)) c (|replace {sort}| {rest} b c)))"
                );
                let params = format!("(a {sort}) (b {sort}) (c {sort})");
                (format!("(|replace {sort}| a b c)"), define("replace", &params, body))
            }
            _ => return None,
        };
        Some(Z3Encoding { template, definition })
    }

    fn list_default_operators(sort: Sort) -> Vec<OperatorInstance> {
        use SeqOp::*;
        let Sort::Seq(&element) = sort else { return Vec::new() };
        let operators = [
            (Unit, vec![element]),
            (Concat, vec![sort, sort]),
            (Len, vec![sort]),
            (Nth, vec![sort, Sort::Int]),
            (Extract, vec![sort, Sort::Int, Sort::Int]),
            (Rev, vec![sort]),
            (Contains, vec![sort, sort]),
        ];
        operators.map(|(op, operands)| (Op::Seq(op), operands)).into()
    }

    fn sample_value(sort: Sort, sampler: &mut Sampler<'_>) -> Option<Value> {
        let Sort::Seq(&element) = sort else { return None };
        Some(Value::Seq(Collection::build(element, sampler.sample_elements(element)?)))
    }
}
