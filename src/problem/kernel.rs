//! Compiles a term once into a register program that runs over batches of lanes.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Evaluator, Head, Node, Term};
use crate::theory::batch_eval::{self, Lane, Operation, UNDEFINED};
use crate::theory::{ArrayOp, Op, Sort, Value, ValueInterner};

/// The step limit of the interpreter for one lane.
const MAX_STEPS_PER_LANE: u64 = 1 << 13;

/// Which lanes of a batch are defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Definedness {
    /// Every lane.
    Total,
    /// Every lane that is not [`UNDEFINED`].
    Partial,
    /// An undefined value reached a sort that cannot represent it, so no lane is valid.
    Invalid,
}

#[derive(Clone, Copy, Debug)]
enum OperandSource {
    Input(usize),
    Register(usize),
}

#[derive(Clone, Debug)]
enum Instruction {
    Constant(Lane),
    Apply(Operation, SmallVec<OperandSource, 3>),
    /// Runs the interpreter on each lane, with the sources as the term's parameters.
    Interpret(Term, Vec<(Sort, OperandSource)>),
}

/// A compiled term. It is valid only with the [`ValueInterner`] it was compiled with.
#[derive(Clone, Debug)]
pub struct Kernel {
    inputs: Vec<Node>,
    /// Instruction `i` writes register `i`.
    instructions: Vec<Instruction>,
    result: OperandSource,
    result_may_be_undefined: bool,
}

/// Scratch space that kernels reuse from run to run.
#[derive(Clone, Debug, Default)]
pub struct Registers(Vec<Lane>);

impl Kernel {
    /// Compiles `term`; `None` if it calls a function to synthesize, has an unbound local or
    /// exceeds the expansion limit.
    pub fn compile(term: &Term, interner: &mut ValueInterner) -> Option<Kernel> {
        let term = term.expand_macros()?;
        let (mut inputs, mut instructions) = (Vec::new(), Vec::new());
        let mut sources: HashMap<Term, OperandSource> = HashMap::default();
        let is_input =
            |term: &Term| matches!(term.node(), Node::Param(_) | Node::Variable(_) | Node::Hole(_));
        // The inputs inside a binder come first, because the binder itself counts as a leaf.
        let bound_inputs =
            if term.contains_binder() { term.collect_subterms() } else { Vec::new() };
        for subterm in
            bound_inputs.into_iter().filter(is_input).chain(term.collect_subterms_outside_binders())
        {
            let source = match subterm.node() {
                _ if is_input(&subterm) && sources.contains_key(&subterm) => continue,
                Node::Local(_) => return None,
                Node::Param(_) | Node::Variable(_) | Node::Hole(_) => {
                    inputs.push(subterm.node().clone());
                    OperandSource::Input(inputs.len() - 1)
                }
                node => {
                    instructions.push(match node {
                        Node::Literal(value) => {
                            Instruction::Constant(interner.encode(subterm.sort(), value))
                        }
                        Node::Apply(Head::Binder(_)) => {
                            let operands: Vec<Term> =
                                subterm.collect_subterms().into_iter().filter(is_input).collect();
                            let body = subterm.rewrite_subterms(|inner| {
                                let index = operands.iter().position(|operand| operand == inner)?;
                                Some(Term::leaf(Node::Param(index), inner.sort()))
                            });
                            compile_interpreted(body, &operands, &sources)?
                        }
                        Node::Apply(Head::Recursive(..) | Head::Op(Op::Array(ArrayOp::Apply))) => {
                            let params = subterm.operands().iter().enumerate();
                            let call = subterm.with_operands(params.map(|(index, operand)| {
                                Term::leaf(Node::Param(index), operand.sort())
                            }));
                            compile_interpreted(call, subterm.operands(), &sources)?
                        }
                        _ => {
                            let operands = subterm.operands().iter().map(Term::sort).collect();
                            let operation = Operation {
                                op: subterm.as_op()?,
                                operands,
                                result: subterm.sort(),
                            };
                            Instruction::Apply(
                                operation,
                                subterm.operands().iter().map(|operand| sources[operand]).collect(),
                            )
                        }
                    });
                    OperandSource::Register(instructions.len() - 1)
                }
            };
            sources.insert(subterm, source);
        }
        let result_may_be_undefined = batch_eval::has_undefined(term.sort());
        Some(Kernel { inputs, instructions, result: sources[&term], result_may_be_undefined })
    }

    /// The parameters, variables and holes that the term reads, in the order that [`Kernel::run`]
    /// takes them.
    pub fn inputs(&self) -> &[Node] {
        &self.inputs
    }

    /// The number of instructions executed in one run.
    pub fn instruction_count(&self) -> usize {
        self.instructions.len()
    }

    /// Fills `out` from one column for each of [`Kernel::inputs`], each as long as `out`.
    pub fn run(
        &self,
        columns: &[&[Lane]],
        out: &mut [Lane],
        interner: &mut ValueInterner,
        registers: &mut Registers,
    ) -> Definedness {
        let len = out.len();
        let scratch_len = self.instructions.len().saturating_sub(1) * len;
        if registers.0.len() < scratch_len {
            registers.0.resize(scratch_len, 0);
        }
        for (instruction_index, instruction) in self.instructions.iter().enumerate() {
            let (earlier, rest) = registers.0.split_at_mut(instruction_index * len);
            let target = if instruction_index + 1 == self.instructions.len() {
                &mut *out
            } else {
                &mut rest[..len]
            };
            let read = |source: &OperandSource| match *source {
                OperandSource::Input(index) => columns[index],
                OperandSource::Register(index) => &earlier[index * len..][..len],
            };
            let mut is_invalid = false;
            match instruction {
                Instruction::Constant(lane) => target.fill(*lane),
                Instruction::Interpret(term, sources) => {
                    for (row, lane) in target.iter_mut().enumerate() {
                        let arguments = sources
                            .iter()
                            .map(|(sort, source)| interner.decode(*sort, read(source)[row]));
                        let value =
                            arguments.collect::<Option<Vec<Value>>>().and_then(|arguments| {
                                Evaluator::default().evaluate_within(
                                    term,
                                    &arguments,
                                    MAX_STEPS_PER_LANE,
                                )
                            });
                        is_invalid |= value.is_none() && !batch_eval::has_undefined(term.sort());
                        *lane =
                            value.map_or(UNDEFINED, |value| interner.encode(term.sort(), &value));
                    }
                }
                Instruction::Apply(operation, sources) => {
                    let operands: SmallVec<&[Lane], 4> = sources.iter().map(read).collect();
                    is_invalid |= !operation.evaluate_batch(&operands, target, interner)
                        && !batch_eval::has_undefined(operation.result);
                }
            }
            // A later `ite` would blend its branches by a lane that is not a Boolean.
            if is_invalid {
                return Definedness::Invalid;
            }
        }
        if let OperandSource::Input(index) = self.result {
            out.copy_from_slice(columns[index]);
        }
        match self.result_may_be_undefined && out.contains(&UNDEFINED) {
            true => Definedness::Partial,
            false => Definedness::Total,
        }
    }
}

/// The instruction that interprets `term` on `operands`; `None` if `term` depends on anything else.
fn compile_interpreted(
    term: Term,
    operands: &[Term],
    sources: &HashMap<Term, OperandSource>,
) -> Option<Instruction> {
    let is_closed =
        !term.contains_function() && !term.contains_variable() && !term.has_free_local();
    is_closed.then(|| {
        Instruction::Interpret(
            term,
            operands.iter().map(|operand| (operand.sort(), sources[operand])).collect(),
        )
    })
}
