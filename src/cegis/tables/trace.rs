//! The constraints at one point, evaluated one call at a time.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::cegis::spec::get_callee;
use crate::problem::Term;
use crate::rewrite::simplify::get_connective_operands;
use crate::theory::{Op, Value};

/// A function index and its argument values.
pub(super) type Call = (usize, Box<[Value]>);

/// One call, and the nodes that its output and the earlier ones determine.
#[derive(Default)]
struct Stage {
    call: usize,
    dependents: Vec<usize>,
    /// The nodes of earlier stages that this stage or a later one reads.
    live_nodes: Vec<usize>,
}

struct TraceNode {
    term: Term,
    operands: SmallVec<usize, 3>,
    is_conjunct: bool,
}

pub(super) struct Trace {
    nodes: Vec<TraceNode>,
    values: Vec<Value>,
    stages: Vec<Stage>,
    /// Whether the constraints can still hold, by stage and live values.
    pub viability: HashMap<(usize, Vec<Value>), bool>,
    /// Whether an output has been rejected because of an unspecified value.
    pub is_lossy: bool,
}

impl Trace {
    /// Compiles `formula`, which must be ground and in normal form; `None` if a call-free subterm
    /// has no specified value.
    pub fn new(formula: &Term) -> Option<Trace> {
        let conjuncts = get_connective_operands(Op::And, formula);
        let mut subterms = formula.collect_subterms();
        subterms.pop_if(|_| conjuncts.len() > 1);
        let indices: HashMap<&Term, usize> = subterms.iter().zip(0..).collect();
        let (mut nodes, mut values, mut stages) = (Vec::new(), Vec::new(), Vec::<Stage>::new());
        // The stage that computes each node, and the last stage that reads it.
        let mut lifetimes: Vec<Option<(usize, usize)>> = Vec::new();
        for (index, term) in subterms.iter().enumerate() {
            let operands: SmallVec<usize, 3> =
                term.operands().iter().map(|operand| indices[operand]).collect();
            let mut stage =
                operands.iter().filter_map(|&operand| Some(lifetimes[operand]?.0)).max();
            if get_callee(term).is_some() {
                stage = Some(stages.len());
                stages.push(Stage { call: index, ..Stage::default() });
            } else if let Some(stage) = stage {
                term.as_op()?;
                stages[stage].dependents.push(index);
            }
            for &operand in &operands {
                if let (Some((_, last_use)), Some(stage)) = (&mut lifetimes[operand], stage) {
                    *last_use = stage.max(*last_use);
                }
            }
            lifetimes.push(stage.map(|stage| (stage, stage)));
            values.push(if stage.is_some() { false.into() } else { term.evaluate(&[])? });
            nodes.push(TraceNode { term: term.clone(), operands, is_conjunct: false });
        }
        conjuncts.iter().for_each(|conjunct| nodes[indices[conjunct]].is_conjunct = true);
        for (index, lifetime) in lifetimes.into_iter().enumerate() {
            let Some((first, last)) = lifetime else { continue };
            stages[first + 1..=last].iter_mut().for_each(|stage| stage.live_nodes.push(index));
        }
        Some(Trace { nodes, values, stages, viability: HashMap::default(), is_lossy: false })
    }

    /// Returns the call of `stage`, whose predecessors must have outputs; `None` past the last stage.
    pub fn get_call(&self, stage: usize) -> Option<Call> {
        let node = &self.nodes[self.stages.get(stage)?.call];
        let arguments = node.operands.iter().map(|&operand| self.values[operand].clone());
        Some((get_callee(&node.term)?, arguments.collect()))
    }

    /// Returns the values that the stages from `stage` on depend on.
    pub fn get_live_values(&self, stage: usize) -> Vec<Value> {
        self.stages[stage].live_nodes.iter().map(|&node| self.values[node].clone()).collect()
    }

    /// The number of nodes that [`Trace::set_output`] evaluates for `stage`.
    pub fn count_dependents(&self, stage: usize) -> usize {
        self.stages[stage].dependents.len()
    }

    /// Sets the output of the call of `stage`. Returns whether every conjunct that this determines
    /// holds.
    pub fn set_output(&mut self, stage: usize, output: &Value) -> bool {
        let Trace { nodes, values, stages, is_lossy, .. } = self;
        let Stage { call, dependents, .. } = &stages[stage];
        let is_violated = |index: usize, value: &Value| {
            nodes[index].is_conjunct && value.as_bool() == Some(false)
        };
        values[*call] = output.clone();
        !is_violated(*call, output)
            && dependents.iter().all(|&index| {
                let node = &nodes[index];
                let operands: SmallVec<Value, 4> =
                    node.operands.iter().map(|&operand| values[operand].clone()).collect();
                let Some(value) = node.term.as_op().and_then(|op| op.apply(&operands)) else {
                    *is_lossy = true;
                    return false;
                };
                values[index] = value;
                !is_violated(index, &values[index])
            })
    }
}
