//! Rules as the interpreter parses them from AST nodes, and the semantics of their filters and
//! arguments.

use super::segmented_grid::SegmentedGrid;
use crate::theory::Value;
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::{Cell, Color, NEIGHBOR_OFFSETS};

/// The maximum nesting depth of a rule, which bounds the recursion in this module.
const MAX_DEPTH: usize = 200;

const COLORS: [&str; 10] = ["O", "B", "R", "G", "Y", "X", "F", "A", "C", "W"];
/// The names of [`NEIGHBOR_OFFSETS`] as directions.
const DIRECTIONS: [&str; 8] =
    ["up", "down", "left", "right", "up_left", "up_right", "down_left", "down_right"];
/// The names of [`NEIGHBOR_OFFSETS`] as sides and corners of the grid.
const POINTS: [&str; 8] =
    ["top", "bottom", "left", "right", "top_left", "top_right", "bottom_left", "bottom_right"];
const AXES: [&str; 4] = ["vertical", "horizontal", "diagonal_left", "diagonal_right"];
const PLACEMENTS: [&str; 3] = ["source", "middle", "target"];
const OBJECT_VARIABLES: [&str; 2] = ["this", "other"];
const BOOLEANS: [&str; 2] = ["false", "true"];
const QUALIFIERS: [&str; 7] = ["min", "max", "even", "odd", "center", "square", "enclosed"];

/// Every keyword that is a leaf in a rule.
pub(super) fn leaf_keywords() -> impl Iterator<Item = &'static str> {
    let groups: [&[&str]; 9] = [
        &COLORS,
        &DIRECTIONS,
        &POINTS,
        &AXES,
        &PLACEMENTS,
        &OBJECT_VARIABLES,
        &BOOLEANS,
        &QUALIFIERS,
        &["always", "noop"],
    ];
    groups.into_iter().flatten().copied()
}

/// The indices of the objects `this` and `other`.
type ObjectPair = [usize; 2];

fn destructure_node(value: &Value) -> Option<(&'static str, &[Value])> {
    match value {
        Value::Datum(DomainValue::AstNode(parts)) => {
            Some((parts.first()?.as_keyword()?, &parts[1..]))
        }
        _ => Some((value.as_keyword()?, &[])),
    }
}

fn find_keyword_index(keywords: &[&str], value: &Value) -> Option<usize> {
    let keyword = value.as_keyword()?;
    keywords.iter().position(|candidate| *candidate == keyword)
}

/// The operands of the nested `keyword` nodes in `value`, in order.
fn flatten_sequence<'a>(keyword: &str, value: &'a Value) -> Vec<&'a Value> {
    let (mut items, mut pending) = (Vec::new(), vec![value]);
    while let Some(next) = pending.pop() {
        match destructure_node(next) {
            Some((head, operands)) if head == keyword => pending.extend(operands.iter().rev()),
            _ => items.push(next),
        }
    }
    items
}

/// An argument that is a constant, or computed from `this` (0) or `other` (1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument<T> {
    Constant(T),
    FromObject(usize),
}

impl<T: Copy> Argument<T> {
    fn parse_node(
        value: &Value,
        getter: &str,
        parse_constant: impl FnOnce(&Value) -> Option<T>,
    ) -> Option<Self> {
        match destructure_node(value) {
            Some((name, [object])) if name.strip_suffix("_of") == Some(getter) => {
                find_keyword_index(&OBJECT_VARIABLES, object).map(Argument::FromObject)
            }
            _ => parse_constant(value).map(Argument::Constant),
        }
    }

    fn resolve(self, pair: ObjectPair, get_property: impl FnOnce(usize) -> Option<T>) -> Option<T> {
        match self {
            Argument::Constant(constant) => Some(constant),
            Argument::FromObject(object) => get_property(pair[object]),
        }
    }

    fn depends_on_other(self) -> bool {
        matches!(self, Argument::FromObject(1))
    }
}

/// What a property is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    Number(i64),
    Qualifier(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    Color,
    Size,
    Height,
    Width,
    Degree,
    Column,
    Shape,
}

impl Property {
    const ALL: [(&str, Property); 7] = [
        ("color", Property::Color),
        ("size", Property::Size),
        ("height", Property::Height),
        ("width", Property::Width),
        ("degree", Property::Degree),
        ("column", Property::Column),
        ("shape", Property::Shape),
    ];

    fn evaluate_on(self, segmented_grid: &SegmentedGrid, index: usize) -> Option<i64> {
        let object = &segmented_grid.objects[index];
        match self {
            Property::Color => object.color.map(i64::from),
            Property::Size => Some(object.cells.len() as i64),
            Property::Height => Some(object.bounds.height().into()),
            Property::Width => Some(object.bounds.width().into()),
            Property::Degree => Some(segmented_grid.neighbor_count(index) as i64),
            Property::Column | Property::Shape => None,
        }
    }

    fn is_equal_for(self, segmented_grid: &SegmentedGrid, a: usize, b: usize) -> bool {
        let positions =
            |object: usize| segmented_grid.objects[object].normalized_cells().map(Cell::position);
        match self {
            Property::Column => {
                segmented_grid.objects[a].column_mask == segmented_grid.objects[b].column_mask
            }
            Property::Shape => positions(a).eq(positions(b)),
            _ => self
                .evaluate_on(segmented_grid, a)
                .is_some_and(|actual| self.evaluate_on(segmented_grid, b) == Some(actual)),
        }
    }

    fn matches_literal(
        self,
        segmented_grid: &SegmentedGrid,
        object: usize,
        literal: Literal,
    ) -> bool {
        let all_values = || {
            (0..segmented_grid.objects.len()).map(|object| self.evaluate_on(segmented_grid, object))
        };
        let is_satisfied_by = |actual: i64| match literal {
            Literal::Number(number) => actual == number,
            Literal::Qualifier("even") => actual % 2 == 0,
            Literal::Qualifier("odd") => actual % 2 == 1,
            Literal::Qualifier("center") => {
                self == Property::Column
                    && (2 * actual + 1 - i64::from(segmented_grid.grid.width())).abs() <= 1
            }
            Literal::Qualifier("min") => {
                all_values().all(|other| other.is_some_and(|other| actual <= other))
            }
            Literal::Qualifier("max") => {
                all_values().all(|other| other.is_some_and(|other| actual >= other))
            }
            Literal::Qualifier(_) => false,
        };
        match (self, literal) {
            (Property::Shape, Literal::Qualifier("square")) => {
                segmented_grid.has_square_hole(object)
            }
            (Property::Shape, Literal::Qualifier("enclosed")) => {
                segmented_grid.encloses_others(object)
            }
            (Property::Column, _) => segmented_grid.objects[object]
                .cells
                .iter()
                .all(|cell| is_satisfied_by(cell.column.into())),
            _ => self.evaluate_on(segmented_grid, object).is_some_and(is_satisfied_by),
        }
    }
}

/// A filter expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FilterExpr {
    Always,
    And(Box<[FilterExpr; 2]>),
    Or(Box<[FilterExpr; 2]>),
    Not(Box<FilterExpr>),
    Neighbors(usize, usize),
    Equal(Property, Argument<Literal>, Argument<Literal>),
}

impl FilterExpr {
    /// Parses the AST node `value` as a filter expression.
    pub fn parse_node(value: &Value) -> Option<FilterExpr> {
        FilterExpr::parse_with_depth_limit(value, MAX_DEPTH)
    }

    fn parse_with_depth_limit(value: &Value, depth: usize) -> Option<FilterExpr> {
        let inner = |value| FilterExpr::parse_with_depth_limit(value, depth.checked_sub(1)?);
        let literal = |value: &Value| {
            let number = value
                .as_small_int()
                .or(find_keyword_index(&COLORS, value).map(|color| color as i64));
            number.map(Literal::Number).or(find_keyword_index(&QUALIFIERS, value)
                .map(|index| Literal::Qualifier(QUALIFIERS[index])))
        };
        Some(match destructure_node(value)? {
            ("always", []) => FilterExpr::Always,
            ("and", [a, b]) => FilterExpr::And(Box::new([inner(a)?, inner(b)?])),
            ("or", [a, b]) => FilterExpr::Or(Box::new([inner(a)?, inner(b)?])),
            ("not", [a]) => FilterExpr::Not(Box::new(inner(a)?)),
            ("neighbor_of", [a, b]) => FilterExpr::Neighbors(
                find_keyword_index(&OBJECT_VARIABLES, a)?,
                find_keyword_index(&OBJECT_VARIABLES, b)?,
            ),
            (name, [a, b]) => {
                let (name, property) = Property::ALL.into_iter().find(|(property_name, _)| {
                    name.strip_suffix("_equals") == Some(property_name)
                })?;
                FilterExpr::Equal(
                    property,
                    Argument::parse_node(a, name, literal)?,
                    Argument::parse_node(b, name, literal)?,
                )
            }
            _ => return None,
        })
    }

    /// Whether the filter references `object`: `this` (0) or `other` (1).
    pub fn references_object(&self, object: usize) -> bool {
        match self {
            FilterExpr::Always => false,
            FilterExpr::And(both) | FilterExpr::Or(both) => {
                both.iter().any(|filter| filter.references_object(object))
            }
            FilterExpr::Not(filter) => filter.references_object(object),
            FilterExpr::Neighbors(a, b) => [*a, *b].contains(&object),
            FilterExpr::Equal(_, a, b) => [*a, *b].contains(&Argument::FromObject(object)),
        }
    }

    /// Whether the filter holds with `pair` as `this` and `other`.
    pub fn is_satisfied(&self, segmented_grid: &SegmentedGrid, pair: ObjectPair) -> bool {
        use Argument::{Constant, FromObject};
        match *self {
            FilterExpr::Always => true,
            FilterExpr::And(ref both) => {
                both.iter().all(|filter| filter.is_satisfied(segmented_grid, pair))
            }
            FilterExpr::Or(ref both) => {
                both.iter().any(|filter| filter.is_satisfied(segmented_grid, pair))
            }
            FilterExpr::Not(ref filter) => !filter.is_satisfied(segmented_grid, pair),
            FilterExpr::Neighbors(a, b) => {
                segmented_grid.get_visibility(pair[a], pair[b]).is_some()
            }
            FilterExpr::Equal(_, Constant(a), Constant(b)) => a == b,
            FilterExpr::Equal(property, FromObject(a), FromObject(b)) => {
                property.is_equal_for(segmented_grid, pair[a], pair[b])
            }
            FilterExpr::Equal(property, FromObject(a), Constant(literal))
            | FilterExpr::Equal(property, Constant(literal), FromObject(a)) => {
                property.matches_literal(segmented_grid, pair[a], literal)
            }
        }
    }
}

/// The target position of `insert`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InsertAnchor {
    /// The edge of the grid in this direction.
    GridEdge((i32, i32)),
    Position((i32, i32)),
}

/// An axis of reflection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MirrorAxis {
    Row(i32),
    Column(i32),
}

/// An edit of one object, with colours `C`, directions `D`, mirror axes `L` and anchors `A`,
/// unresolved or resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectEdit<C, D, L, A> {
    NoOp,
    Recolor(C),
    Move(D),
    MoveMax(D),
    Extend { direction: D, overlap: bool },
    Rotate { degrees: i64 },
    Flip { axis: &'static str },
    Mirror(L),
    Border(C),
    Fill { color: C, overlap: bool },
    Hollow(C),
    Insert { object: usize, anchor: A, half_steps_to_anchor: i32 },
}

/// A transform with unresolved arguments.
pub type Transform =
    ObjectEdit<Argument<Color>, Argument<(i32, i32)>, usize, Argument<InsertAnchor>>;
/// A transform with resolved arguments.
pub type Action = ObjectEdit<Color, (i32, i32), MirrorAxis, InsertAnchor>;

impl Transform {
    /// Parses the AST node `value` as a transform.
    pub fn parse_node(value: &Value) -> Option<Transform> {
        let color = |value| {
            Argument::parse_node(value, "color", |keyword| {
                find_keyword_index(&COLORS, keyword).map(|index| index as Color)
            })
        };
        let direction = |value| {
            Argument::parse_node(value, "direction", |keyword| {
                find_keyword_index(&DIRECTIONS, keyword).map(|index| NEIGHBOR_OFFSETS[index])
            })
        };
        let boolean = |value| find_keyword_index(&BOOLEANS, value).map(|index| index == 1);
        Some(match destructure_node(value)? {
            ("noop", []) => ObjectEdit::NoOp,
            ("update_color", [to]) => ObjectEdit::Recolor(color(to)?),
            ("move_node", [direction_argument]) => ObjectEdit::Move(direction(direction_argument)?),
            ("move_node_max", [direction_argument]) => {
                ObjectEdit::MoveMax(direction(direction_argument)?)
            }
            ("extend_node", [direction_argument, overlap]) => ObjectEdit::Extend {
                direction: direction(direction_argument)?,
                overlap: boolean(overlap)?,
            },
            ("rotate_node", [angle]) => ObjectEdit::Rotate {
                degrees: angle
                    .as_small_int()
                    .filter(|degrees| [0, 90, 180, 270].contains(degrees))?,
            },
            ("flip", [axis]) => ObjectEdit::Flip { axis: AXES[find_keyword_index(&AXES, axis)?] },
            ("mirror", [axis]) => match destructure_node(axis)? {
                ("mirror_axis_of", [object]) => {
                    ObjectEdit::Mirror(find_keyword_index(&OBJECT_VARIABLES, object)?)
                }
                _ => return None,
            },
            ("add_border", [border_color]) => ObjectEdit::Border(color(border_color)?),
            ("fill_rectangle", [fill_color, overlap]) => {
                ObjectEdit::Fill { color: color(fill_color)?, overlap: boolean(overlap)? }
            }
            ("hollow_rectangle", [fill_color]) => ObjectEdit::Hollow(color(fill_color)?),
            ("insert", [object, point, placement]) => ObjectEdit::Insert {
                object: object.as_small_int()?.try_into().ok()?,
                anchor: Argument::parse_node(point, "img_pts", |keyword| {
                    find_keyword_index(&POINTS, keyword)
                        .map(|index| InsertAnchor::GridEdge(NEIGHBOR_OFFSETS[index]))
                })?,
                half_steps_to_anchor: find_keyword_index(&PLACEMENTS, placement)? as i32,
            },
            _ => return None,
        })
    }

    /// Whether an argument is computed from `other`.
    pub fn references_other(&self) -> bool {
        match *self {
            ObjectEdit::NoOp | ObjectEdit::Rotate { .. } | ObjectEdit::Flip { .. } => false,
            ObjectEdit::Recolor(color)
            | ObjectEdit::Border(color)
            | ObjectEdit::Fill { color, .. }
            | ObjectEdit::Hollow(color) => color.depends_on_other(),
            ObjectEdit::Move(direction)
            | ObjectEdit::MoveMax(direction)
            | ObjectEdit::Extend { direction, .. } => direction.depends_on_other(),
            ObjectEdit::Mirror(object) => object == 1,
            ObjectEdit::Insert { anchor: aim, .. } => aim.depends_on_other(),
        }
    }

    /// The action with `pair` as `this` and `other`; `None` if an argument is undefined.
    pub fn resolve_arguments(
        &self,
        segmented_grid: &SegmentedGrid,
        pair: ObjectPair,
    ) -> Option<Action> {
        let (objects, this) = (&segmented_grid.objects, pair[0]);
        let color = |color: Argument<Color>| color.resolve(pair, |object| objects[object].color);
        let toward = |object: usize| {
            if object == this { None } else { objects[this].direction_to(&objects[object]) }
        };
        Some(match *self {
            ObjectEdit::NoOp => ObjectEdit::NoOp,
            ObjectEdit::Recolor(to) => ObjectEdit::Recolor(color(to)?),
            ObjectEdit::Move(direction_argument) => {
                ObjectEdit::Move(direction_argument.resolve(pair, toward)?)
            }
            ObjectEdit::MoveMax(direction_argument) => {
                ObjectEdit::MoveMax(direction_argument.resolve(pair, toward)?)
            }
            ObjectEdit::Extend { direction, overlap } => {
                ObjectEdit::Extend { direction: direction.resolve(pair, toward)?, overlap }
            }
            ObjectEdit::Rotate { degrees } => ObjectEdit::Rotate { degrees },
            ObjectEdit::Flip { axis } => ObjectEdit::Flip { axis },
            ObjectEdit::Mirror(object) => {
                let (row, column) = objects[pair[object]].centroid;
                ObjectEdit::Mirror(
                    if segmented_grid.get_visibility(this, pair[object]) == Some(false) {
                        MirrorAxis::Row(row)
                    } else {
                        MirrorAxis::Column(column)
                    },
                )
            }
            ObjectEdit::Border(border_color) => ObjectEdit::Border(color(border_color)?),
            ObjectEdit::Fill { color: fill_color, overlap } => {
                ObjectEdit::Fill { color: color(fill_color)?, overlap }
            }
            ObjectEdit::Hollow(fill_color) => ObjectEdit::Hollow(color(fill_color)?),
            ObjectEdit::Insert { object, anchor: aim, half_steps_to_anchor: halves_toward_aim } => {
                ObjectEdit::Insert {
                    object,
                    anchor: aim.resolve(pair, |index| {
                        Some(InsertAnchor::Position(objects[index].centroid))
                    })?,
                    half_steps_to_anchor: halves_toward_aim,
                }
            }
        })
    }
}

/// Transforms, and the filter that selects objects for them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// The filter.
    pub filter: FilterExpr,
    /// The transforms, in order.
    pub transforms: Vec<Transform>,
}

impl Rule {
    /// Parses the AST node `value` as a sequence of rules.
    pub fn parse_sequence(value: &Value) -> Option<Vec<Rule>> {
        let parse_rule = |rule| {
            let ("rule", [filter, transforms]) = destructure_node(rule)? else { return None };
            let transforms = flatten_sequence("apply", transforms)
                .into_iter()
                .map(Transform::parse_node)
                .collect::<Option<_>>()?;
            Some(Rule { filter: FilterExpr::parse_node(filter)?, transforms })
        };
        flatten_sequence("do", value).into_iter().map(parse_rule).collect()
    }

    /// Each selected object in order, with the object bound to `other`.
    pub(super) fn select_objects(&self, segmented_grid: &SegmentedGrid) -> Vec<ObjectPair> {
        let count = segmented_grid.objects.len();
        let needs_other = self.filter.references_object(1)
            || self.transforms.iter().any(Transform::references_other);
        let is_applicable = |&pair: &ObjectPair| {
            self.filter.is_satisfied(segmented_grid, pair)
                && self
                    .transforms
                    .iter()
                    .all(|transform| transform.resolve_arguments(segmented_grid, pair).is_some())
        };
        let select = |this: usize| match needs_other {
            true => (0..count)
                .filter(|&other| other != this)
                .map(|other| [this, other])
                .find(is_applicable),
            false => Some([this, this]).filter(is_applicable),
        };
        (0..count).filter_map(select).collect()
    }
}
