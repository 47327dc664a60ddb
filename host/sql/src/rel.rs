//! A bound query: a tree of the plan's operators, with what the planner knows of each one's output.

use std::sync::Arc;
use std::time::Duration;

use weir_functions::coercion::is_assignable;
use weir_functions::{Expr, Op};
use weir_plan::{Calc, JoinKind, Operator, SortOrder, Time, Union, Window};
use weir_types::state::tell_apart;
use weir_types::{Field, SqlType};

#[derive(Clone)]
pub(crate) struct Rel {
    pub operator: Operator,
    pub inputs: Vec<RelInput>,
    pub columns: Vec<RelColumn>,
    pub updating: bool,
    /// Columns that no two present rows agree in.
    pub unique_key: Option<Vec<usize>>,
    /// Whether several parents read it, so that merging it into them would repeat its work.
    pub shared: bool,
    /// The nodes in its tree, with a shared one counted at each use.
    pub size: usize,
    pub logical: Option<Arc<Logical>>,
}

/// What a tree was made for, where a filter above it can change which operators do that.
pub(crate) enum Logical {
    Join(Joining),
    RowNumber(Ranking),
}

#[derive(Clone)]
pub(crate) struct Joining {
    pub kind: JoinKind,
    pub inputs: [Arc<Rel>; 2],
    /// Over the left columns and then the right ones.
    pub conditions: Vec<Expr>,
    pub ttls: [Option<Duration>; 2],
}

#[derive(Clone)]
pub(crate) struct Ranking {
    pub input: Arc<Rel>,
    pub partition: Vec<Expr>,
    pub order: Vec<(Expr, SortOrder)>,
    pub limit: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct RelInput {
    pub rel: Arc<Rel>,
    pub exchange: Option<Vec<usize>>,
}

#[derive(Clone)]
pub(crate) struct RelColumn {
    pub name: String,
    pub ty: SqlType,
    pub role: Role,
    /// What it holds, in terms of source columns: no alias, view or optimization changes this.
    pub meaning: String,
}

/// What a column is to time. A role lasts only while the column is passed on untouched.
#[derive(Clone, PartialEq)]
pub(crate) enum Role {
    Plain,
    EventTime,
    ProcessingTime,
    /// The MIN or MAX of a processing time. Flink takes it for one in a lookup join.
    PickedProcessingTime,
    WindowStart(Window),
    WindowEnd(Window),
    WindowTime(Window),
}

impl Role {
    /// Which time the column is an attribute of, if any.
    pub fn time(&self) -> Option<Time> {
        match self {
            Self::ProcessingTime => Some(Time::Processing),
            Self::WindowTime(window) if window.processing_time => Some(Time::Processing),
            Self::EventTime | Self::WindowTime(_) => Some(Time::Event),
            _ => None,
        }
    }

    pub fn window(&self) -> Option<&Window> {
        match self {
            Self::WindowStart(window) | Self::WindowEnd(window) | Self::WindowTime(window) => Some(window),
            _ => None,
        }
    }
}

impl RelColumn {
    /// A column that is called by its meaning.
    pub fn new(meaning: impl Into<String>, ty: SqlType) -> Self {
        let meaning = weir_types::state::abridge(meaning.into());
        Self { name: meaning.clone(), ty, role: Role::Plain, meaning }
    }

    /// The column, once its rows no longer come in step with the watermark.
    pub fn timeless(&self) -> Self {
        Self { role: Role::Plain, ..self.clone() }
    }

    pub fn field(&self) -> Field {
        Field::new(&self.name, self.ty.clone())
    }
}

impl Rel {
    /// A node that is updating if an input is, and has no unique key.
    pub fn new(
        operator: Operator,
        inputs: impl IntoIterator<Item = Arc<Self>>,
        columns: Vec<RelColumn>,
    ) -> Self {
        let inputs: Vec<_> = inputs.into_iter().map(|rel| RelInput { rel, exchange: None }).collect();
        let updating = inputs.iter().any(|input| input.rel.updating);
        let size = inputs.iter().fold(1, |size: usize, input| size.saturating_add(input.rel.size));
        Self { operator, inputs, columns, updating, unique_key: None, shared: false, size, logical: None }
    }

    /// Whether values that a row has had in these columns are sure to stay, in that row or its successor.
    pub fn keeps_values_of(&self, columns: &[usize]) -> bool {
        let mut inputs = self.inputs.iter().map(|input| &input.rel);
        let are_of_key =
            || self.unique_key.as_ref().is_some_and(|key| columns.iter().all(|column| key.contains(column)));
        match &self.operator {
            _ if !self.updating => true,
            Operator::Calc(calc) => {
                let read = calc.filters.iter().chain(columns.iter().map(|&column| &calc.outputs[column]));
                let read: Vec<_> = read.flat_map(Expr::columns).collect();
                inputs.all(|input| input.keeps_values_of(&read))
            }
            Operator::GroupAggregate(group) => !group.aggregation.retracts && are_of_key(),
            Operator::KeepLast(_) => inputs.all(|input| !input.updating) && are_of_key(),
            Operator::Union(_) => inputs.all(|input| input.keeps_values_of(columns)),
            _ => false,
        }
    }

    pub fn exchanged_by(mut self, keys: Vec<usize>) -> Self {
        self.inputs[0].exchange = Some(keys);
        self
    }

    pub fn column(&self, index: usize) -> Expr {
        Expr::column(index, self.columns[index].ty.clone())
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    pub fn role_of(&self, expr: &Expr) -> Role {
        match &expr.op {
            Op::Column(index) => self.columns[*index].role.clone(),
            Op::Call { name, .. } if name == "PROCTIME" => Role::ProcessingTime,
            _ => Role::Plain,
        }
    }

    pub fn meanings_of<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> String {
        Vec::from_iter(exprs.into_iter().map(|expr| self.meaning_of(expr))).join(", ")
    }

    /// The input of an operator that keeps rows: what it reads itself, and then all columns.
    pub fn after(self: &Arc<Self>, leading: Vec<Expr>) -> Arc<Self> {
        let count = leading.len();
        let mut rel = self.calc(Vec::new(), [leading, self.all_columns()].concat());
        tell_apart(rel.columns[count..].iter_mut().map(|column| &mut column.name));
        Arc::new(rel)
    }

    pub fn appended(self: &Arc<Self>, exprs: impl IntoIterator<Item = Expr>) -> Arc<Self> {
        self.project(self.all_columns().into_iter().chain(exprs).collect())
    }

    pub fn select(self: &Arc<Self>, columns: impl IntoIterator<Item = usize>) -> Arc<Self> {
        self.project(columns.into_iter().map(|index| self.column(index)).collect())
    }

    pub fn all_columns(&self) -> Vec<Expr> {
        (0..self.columns.len()).map(|index| self.column(index)).collect()
    }

    pub fn meaning_of(&self, expr: &Expr) -> String {
        expr.display(&self.columns.iter().map(|column| &column.meaning).collect::<Vec<_>>())
    }

    /// Filters and projects. Each output is called by its meaning.
    pub fn calc(self: &Arc<Self>, filters: Vec<Expr>, outputs: Vec<Expr>) -> Self {
        let column = |expr: &Expr| RelColumn {
            role: self.role_of(expr),
            ..RelColumn::new(self.meaning_of(expr), expr.ty.clone())
        };
        let columns = outputs.iter().map(column).collect();
        let position = |&key: &usize| outputs.iter().position(|output| identifies(output) == Some(key));
        let unique_key = self.unique_key.as_ref().and_then(|key| key.iter().map(position).collect());
        Self { unique_key, ..Self::new(Operator::Calc(Calc { filters, outputs }), [self.clone()], columns) }
    }

    pub fn project(self: &Arc<Self>, outputs: Vec<Expr>) -> Arc<Self> {
        Arc::new(self.calc(Vec::new(), outputs))
    }

    pub fn filter(self: &Arc<Self>, condition: Expr) -> Arc<Self> {
        let mut filtered = self.calc(condition.into_conjuncts(), self.all_columns());
        filtered.columns.clone_from(&self.columns);
        Arc::new(filtered)
    }

    /// It has no rows, and is only there for expressions to be bound against.
    pub fn of_columns(columns: Vec<RelColumn>) -> Self {
        Self::new(Operator::Union(Union), [], columns)
    }

    pub fn named(mut self, names: impl IntoIterator<Item = String>) -> Arc<Self> {
        self.columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name);
        Arc::new(self)
    }

    /// The inputs must have the same types. Names and meanings are the first's.
    pub fn union(inputs: Vec<Arc<Self>>) -> Arc<Self> {
        let mut columns = inputs[0].columns.clone();
        for (index, column) in columns.iter_mut().enumerate() {
            column.ty.nullable = inputs.iter().any(|input| input.columns[index].ty.nullable);
            let mut roles = inputs.iter().map(|input| &input.columns[index].role);
            if roles.clone().any(|role| *role != column.role) {
                let is_event_time = roles.all(|role| role.time() == Some(Time::Event));
                column.role = if is_event_time { Role::EventTime } else { Role::Plain };
            }
        }
        Arc::new(Self::new(Operator::Union(Union), inputs, columns))
    }
}

/// The column whose different values give different values of this expression, as in `'user:' || id`.
fn identifies(expr: &Expr) -> Option<usize> {
    match &expr.op {
        Op::Column(index) => Some(*index),
        Op::Cast { .. } => {
            let (from, to) = (&expr.args[0].ty.kind, &expr.ty.kind);
            let to_text =
                *to == weir_types::TypeKind::STRING && (from.is_string() || from.as_decimal().is_some());
            identifies(&expr.args[0]).filter(|_| to_text || (to.is_integer() && is_assignable(from, to)))
        }
        Op::Call { name, .. } if name == "||" || name == "CONCAT" => {
            let mut varying =
                expr.args.iter().filter(|arg| arg.as_literal().is_none_or(|value| value.is_null()));
            identifies(varying.next()?).filter(|_| varying.next().is_none())
        }
        _ => None,
    }
}
