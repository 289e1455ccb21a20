//! A Boolean circuit with constant folding and structural hashing. Its leaves are free inputs and
//! bounds on arithmetic variables.

use std::ops::Not;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::theory::Rational;

/// The output of a gate, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bit(u32);

impl Bit {
    pub(super) const TRUE: Bit = Bit(0);
    pub(super) const FALSE: Bit = Bit(1);

    pub(super) fn from_bool(truth: bool) -> Bit {
        Bit::FALSE.negate_if(truth)
    }

    pub(super) fn negate_if(self, condition: bool) -> Bit {
        Bit(self.0 ^ u32::from(condition))
    }

    pub(super) fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub(super) fn gate_index(self) -> usize {
        self.0 as usize >> 1
    }

    fn to_positive(self) -> Bit {
        Bit(self.0 & !1)
    }
}

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        self.negate_if(true)
    }
}

/// The relation between an arithmetic variable and a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    AtMost,
    AtLeast,
    Equal,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    Input,
    And(SmallVec<Bit, 4>),
    Xor(Bit, Bit),
    Ite(Bit, Bit, Bit),
    Majority([Bit; 3]),
    /// Compares the simplex variable with this index to a constant.
    Bound(usize, Relation, Rational),
}

pub struct Circuit {
    gates: Vec<Gate>,
    outputs_by_gate: HashMap<Gate, Bit>,
}

impl Circuit {
    pub fn new() -> Circuit {
        Circuit { gates: vec![Gate::And(SmallVec::new())], outputs_by_gate: HashMap::default() }
    }

    pub fn gate_count(&self) -> usize {
        self.gates.len()
    }

    pub fn get_gate(&self, bit: Bit) -> &Gate {
        &self.gates[bit.gate_index()]
    }

    pub fn add_input(&mut self) -> Bit {
        self.gates.push(Gate::Input);
        Bit(2 * (self.gates.len() as u32 - 1))
    }

    pub fn intern_gate(&mut self, gate: Gate) -> Bit {
        *self.outputs_by_gate.entry(gate).or_insert_with_key(|gate| {
            self.gates.push(gate.clone());
            Bit(2 * (self.gates.len() as u32 - 1))
        })
    }

    pub fn build_and(&mut self, inputs: impl IntoIterator<Item = Bit>) -> Bit {
        let mut inputs: SmallVec<Bit, 4> =
            inputs.into_iter().filter(|&input| input != Bit::TRUE).collect();
        inputs.sort_unstable();
        inputs.dedup();
        match inputs[..] {
            [] => Bit::TRUE,
            [only] => only,
            [Bit::FALSE, ..] => Bit::FALSE,
            _ if inputs.windows(2).any(|pair| pair[0] == !pair[1]) => Bit::FALSE,
            _ => self.intern_gate(Gate::And(inputs)),
        }
    }

    pub fn build_or(&mut self, inputs: impl IntoIterator<Item = Bit>) -> Bit {
        !self.build_and(inputs.into_iter().map(Not::not))
    }

    pub fn build_xor(&mut self, left: Bit, right: Bit) -> Bit {
        let (low, high) = (left.min(right).to_positive(), left.max(right).to_positive());
        let output = match low {
            _ if low == high => Bit::FALSE,
            Bit::TRUE => !high,
            _ => self.intern_gate(Gate::Xor(low, high)),
        };
        output.negate_if(left.is_negated() != right.is_negated())
    }

    pub fn build_ite(&mut self, condition: Bit, then: Bit, otherwise: Bit) -> Bit {
        match (then, otherwise) {
            _ if condition.is_negated() => self.build_ite(!condition, otherwise, then),
            _ if condition == Bit::TRUE || then == otherwise => then,
            (Bit::TRUE, _) => self.build_or([condition, otherwise]),
            (Bit::FALSE, _) => self.build_and([!condition, otherwise]),
            (_, Bit::TRUE) => self.build_or([!condition, then]),
            (_, Bit::FALSE) => self.build_and([condition, then]),
            _ if then == !otherwise => self.build_xor(condition, otherwise),
            _ if then.is_negated() => !self.intern_gate(Gate::Ite(condition, !then, !otherwise)),
            _ => self.intern_gate(Gate::Ite(condition, then, otherwise)),
        }
    }

    /// Builds the bit that is true if at least two of `inputs` are.
    pub fn build_majority(&mut self, mut inputs: [Bit; 3]) -> Bit {
        inputs.sort_unstable();
        match inputs {
            [first, second, third] if first == second || second == !third => first,
            [first, second, third] if second == third || first == !second => third,
            [Bit::TRUE, second, third] => self.build_or([second, third]),
            [Bit::FALSE, second, third] => self.build_and([second, third]),
            [first, ..] if first.is_negated() => {
                !self.intern_gate(Gate::Majority(inputs.map(Not::not)))
            }
            _ => self.intern_gate(Gate::Majority(inputs)),
        }
    }
}
