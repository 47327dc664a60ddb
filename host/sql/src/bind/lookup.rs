//! `JOIN t FOR SYSTEM_TIME AS OF` a processing time.

use std::collections::BTreeMap;
use std::sync::Arc;

use sqlparser::ast::{self, BinaryOperator, ObjectName, OptimizerHint, TableAlias};
use weir_functions::{Expr, Op};
use weir_plan::{LookupJoin, Operator, RetryOnMiss};
use weir_types::{Error, Field, Options, Result, TypeKind};

use super::Binder;
use super::from::Join;
use super::scope::Scope;
use super::table::BoundTable;
use crate::ast::{At, ColumnKind};
use crate::catalog::{Relation, simple_name};
use crate::parse::hints_named;
use crate::rel::{Rel, RelColumn, Role};

/// A join's condition, taken apart.
#[derive(Default)]
struct Search {
    /// For some of the table's physical columns, the value to search for, over the left side.
    key: BTreeMap<usize, Expr>,
    rest: Vec<Expr>,
}

impl Binder<'_> {
    pub(super) fn join_lookup(
        &self,
        left: Scope,
        (name, alias): (&ObjectName, Option<&TableAlias>),
        time: &ast::Expr,
        join: Join,
        hints: &[OptimizerHint],
    ) -> Result<Scope> {
        self.require_processing_time(time, &left).at(time)?;
        let (relation, name) = (self.find_relation(name)?, simple_name(name)?);
        let (table, fields) = self.lookup_table(name, &relation).at_name(name)?;
        let width = left.names.len();
        let right = fields.iter().map(|field| RelColumn::new(&field.name, field.ty.clone()));
        let pairs = Rel::of_columns(left.rel.columns.iter().cloned().chain(right).collect());
        let names = fields.iter().map(|field| (Some(name.value.clone()), field.name.clone()));
        let pairs = left.clone().extended(Arc::new(pairs), names).aliased(width, alias)?;

        let Search { key, rest } = self.search(join.on, &pairs, width, &table)?;
        if key.is_empty() {
            return Err(Error::invalid(format_args!("the join must say what a column of `{name}` equals"))
                .with_help("that is what the table is searched by, as in ON t.id = orders.customer_id"));
        }
        let (key, values): (Vec<_>, Vec<_>) = key.into_iter().unzip();
        let meanings: Vec<_> = values.iter().map(|value| left.rel.meaning_of(value)).collect();
        let found = TypeKind::array(TypeKind::row(fields).not_null()).nullable();
        let found = RelColumn::new(format!("{}[{}]", name.value, meanings.join(", ")), found);
        let input = left.rel.project([left.rel.all_columns(), values].concat());
        let condition = (!rest.is_empty()).then(|| Expr::and(rest)).transpose()?;
        let lookup = LookupJoin {
            info: self.environment.lookup(&table.definition, &key).at_name(name)?,
            arguments: (width..input.columns.len()).collect(),
            condition: condition
                .map(|rest| rest.renumber(|index| if index < width { index } else { index + key.len() })),
            retry: retry_on_miss(hints, alias.map_or(name, |alias| &alias.name), name)?,
            table: table.definition,
            columns: table.columns,
            key,
        };
        let columns = input.columns.iter().cloned().chain([found]).collect();
        let searched = Rel::new(Operator::Lookup(Box::new(lookup)), [input.clone()], columns);
        let searched = Arc::new(Rel { unique_key: input.unique_key.clone(), ..searched });
        let with_rows =
            searched.project([left.rel.all_columns(), vec![searched.column(input.columns.len())]].concat());
        let joined = self.unnest(&with_rows, with_rows.column(width), join.outer, false)?;
        let without_array =
            (0..joined.columns.len()).filter(|index| *index != width).map(|index| joined.column(index));
        Ok(Scope { rel: joined.project(without_array.collect()), ..pairs })
    }

    fn require_processing_time(&self, time: &ast::Expr, left: &Scope) -> Result<()> {
        let time = self.expr(time, left)?;
        match (&time.op, time.as_column().map(|index| &left.rel.columns[index].role)) {
            (_, Some(Role::ProcessingTime | Role::PickedProcessingTime)) => Ok(()),
            (Op::Call { name, .. }, _) if name == "PROCTIME" => Ok(()),

            _ => Err(Error::invalid("FOR SYSTEM_TIME AS OF takes a time attribute of the left side")
                .with_help("for a lookup, add the column `now AS PROCTIME()` to its table")),
        }
    }

    /// The table, and its declared columns.
    fn lookup_table(&self, name: &ast::Ident, relation: &Relation) -> Result<(BoundTable, Vec<Field>)> {
        let Relation::Table(table) = relation else { return Err(Error::unsupported("a lookup in a view")) };
        if table.columns.iter().any(|column| matches!(column.kind, ColumnKind::Metadata { .. })) {
            return Err(Error::unsupported("a metadata column in a lookup table"));
        }
        let bound = self.table(name, table)?;
        let declared = table.columns.iter().zip(&bound.columns);
        let fields = declared.map(|(column, expr)| Field::new(&column.name.value, expr.ty.clone())).collect();
        Ok((bound, fields))
    }

    /// `pairs` has `width` columns of the left side, and then the table's declared ones.
    fn search(
        &self,
        on: Option<&ast::Expr>,
        pairs: &Scope,
        width: usize,
        table: &BoundTable,
    ) -> Result<Search> {
        let (mut search, mut unvisited) = (Search::default(), Vec::from_iter(on));
        while let Some(syntax) = unvisited.pop() {
            let sides = match syntax {
                ast::Expr::Nested(inner) => {
                    unvisited.push(inner);
                    continue;
                }
                ast::Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                    unvisited.extend([&**right, left]);
                    continue;
                }
                ast::Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
                    let (left, right) = (self.expr(left, pairs)?, self.expr(right, pairs)?);
                    vec![(left.clone(), right.clone()), (right, left)]
                }
                _ => Vec::new(),
            };
            let condition = self.condition(syntax, pairs)?;
            let keyed = sides.into_iter().find_map(|(column, value)| {
                let physical = table.columns[column.as_column()?.checked_sub(width)?].as_column()?;
                let is_usable =
                    value.columns().iter().all(|index| *index < width) && !search.key.contains_key(&physical);
                is_usable.then_some((physical, value))
            });
            let Some((physical, value)) = keyed else {
                search.rest.push(condition);
                continue;
            };
            let ty = weir_functions::coercion::without_lengths(&table.definition.columns[physical].ty.kind);
            // A conversion may lose something, so the rows that it finds are compared again.
            search.rest.extend((value.ty.kind.arrow() != ty.arrow()).then_some(condition));
            search.key.insert(physical, value.try_cast(&ty, self.zone()).at(syntax)?);
        }
        Ok(search)
    }
}

/// As in Flink, a hint names a table by its alias or its name.
fn retry_on_miss(
    hints: &[OptimizerHint],
    alias: &ast::Ident,
    name: &ast::Ident,
) -> Result<Option<RetryOnMiss>> {
    let is_ours =
        |hint: &Options| hint.get("table").is_none_or(|table| table == alias.value || table == name.value);
    let Some(hint) = hints_named("LOOKUP", hints)?.into_iter().find(is_ours) else { return Ok(None) };
    let read = || {
        let options = hint.reader();
        options.require::<String>("table")?;
        // Searches are always batched, off the worker and in order.
        options.ignore(&["async", "output-mode", "capacity", "timeout", "shuffle"]);
        let keys = ["retry-predicate", "retry-strategy", "fixed-delay", "max-attempts"];
        options.ignore(&keys);
        options.finish("a lookup")?;
        if !keys.iter().any(|key| options.has(key)) {
            return Ok(None);
        }
        for (key, only) in [("retry-predicate", "lookup_miss"), ("retry-strategy", "fixed_delay")] {
            options.require::<String>(key).and_then(|_| options.choice(key, &[(only, ())]))?;
        }
        Ok(Some(RetryOnMiss {
            delay: options.require("fixed-delay")?,
            attempts: options.require("max-attempts")?,
        }))
    };
    read().map_err(|error: Error| error.context("the hint LOOKUP"))
}
