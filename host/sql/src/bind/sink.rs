//! Where a query's rows go: into a table, or to whoever runs it.

use std::collections::BTreeMap;
use std::sync::Arc;

use sqlparser::ast::{self, Ident, ObjectName};
use weir_functions::coercion::{is_assignable, without_lengths};
use weir_functions::{Expr, constant_value};
use weir_plan::{Changelog, DeadLetters, Operator, Sink, StateName};
use weir_types::sink::{Accepts, Delivery};
use weir_types::{DeadLetter, Error, Field, Result, Span, TypeKind};

use super::scope::Scope;
use super::{Binder, refuse};
use crate::ast::{At, ColumnKind, Insert, Table};
use crate::catalog::{Relation, simple_name};
use crate::rel::{Rel, RelColumn};

/// A table, and how a statement fills it.
pub(crate) struct Destination<'a> {
    pub name: &'a Ident,
    pub table: &'a Table,
    /// The columns that the query gives. If there are none, it gives all that can be written and are not fixed.
    pub listed: &'a [Ident],
    /// Partition columns that have one value in all rows.
    pub fixed: &'a [(Ident, ast::Expr)],
    pub on_conflict: Option<Span>,
}

impl<'a> Destination<'a> {
    pub fn new(name: &'a Ident, table: &'a Table) -> Self {
        Self { name, table, listed: &[], fixed: &[], on_conflict: None }
    }

    /// The table's column for each of the query's, which are `count`.
    fn given(&self, count: usize) -> Result<Vec<&'a Ident>> {
        let is_fixed = |name: &Ident| self.fixed.iter().any(|(fixed, _)| fixed.value == name.value);
        let columns = self.table.columns.iter();
        let writable =
            columns.filter(|column| column.kind.written_type().is_some() && !is_fixed(&column.name));
        let writable: Vec<_> = writable.map(|column| &column.name).collect();
        for (index, column) in self.listed.iter().enumerate() {
            if !writable.iter().any(|own| own.value == column.value)
                || self.listed[..index].iter().any(|other| other.value == column.value)
            {
                let error = Error::invalid(format_args!(
                    "`{}` is listed twice, or is no column that can be written",
                    column.value
                ));
                let error = error.suggesting(&column.value, writable.iter().map(|own| &own.value));
                return Err(error).at_name(column);
            }
        }
        let given = if self.listed.is_empty() { writable } else { self.listed.iter().collect() };
        if given.len() != count {
            let names: Vec<_> = given.iter().map(|name| name.value.as_str()).collect();
            let message =
                format!("the query gives {count} columns, and `{}` takes {}", self.name, given.len());
            return Err(Error::invalid(message).with_help(format_args!("it takes {}", names.join(", "))));
        }
        Ok(given)
    }
}

impl Binder<'_> {
    pub(crate) fn result(&self, query: &ast::Query) -> Result<Arc<Rel>> {
        let sink = Sink {
            table: None,
            identity: "result".to_owned(),
            metadata: Vec::new(),
            delivery: Delivery::AtLeastOnce,
        };
        self.deliver(self.statement_query(query)?, sink, Accepts::Retractions { key: Vec::new() })
    }

    pub(crate) fn insert(&self, insert: &Insert) -> Result<Arc<Rel>> {
        let (name, table) = (simple_name(&insert.table)?, &self.sink_table(&insert.table)?);
        let Insert { columns: listed, partition: fixed, on_conflict, .. } = insert;
        let destination = Destination { name, table, listed, fixed, on_conflict: *on_conflict };
        self.write(self.statement_query(&insert.query)?, destination).at_name(name)
    }

    fn sink_table(&self, name: &ObjectName) -> Result<Arc<Table>> {
        match self.find_relation(name)? {
            Relation::Table(table) => Ok(table),
            Relation::View(_) => {
                Err(Error::invalid(format_args!("`{name}` is a view, and cannot be written"))).at(name)
            }
        }
    }

    /// Writes dead letters into a table, whose columns choose by their names what it gets.
    pub(crate) fn dead_letters(&self, name: &str) -> Result<Arc<Rel>> {
        let name = ObjectName::from(name.split('.').map(Ident::new).collect::<Vec<_>>());
        let table = self.sink_table(&name)?;
        let fields = DeadLetter::fields();
        let columns = fields.iter().map(|field| RelColumn::new(&field.name, field.ty.clone())).collect();
        let letters = Arc::new(Rel::new(Operator::DeadLetters(DeadLetters), [], columns));
        let (mut outputs, mut listed) = (Vec::new(), Vec::new());
        for column in &table.columns {
            let ColumnKind::Physical(ty) = &column.kind else { continue };
            let unknown = || {
                Error::invalid(format_args!("a dead letter has no `{}`", column.name.value))
                    .with_help("it has kind, origin, reason, payload and rejected_at")
            };
            let index = fields
                .iter()
                .position(|field| field.name == column.name.value)
                .ok_or_else(unknown)
                .at_name(&column.name)?;
            outputs.push(letters.column(index).cast(&ty.kind, self.zone()).at_name(&column.name)?);
            listed.push(column.name.clone());
        }
        let destination = Destination { listed: &listed, ..Destination::new(simple_name(&name)?, &table) };
        self.write(letters.project(outputs), destination)
    }

    pub(crate) fn write(&self, query: Arc<Rel>, destination: Destination) -> Result<Arc<Rel>> {
        let Destination { name, table, on_conflict, .. } = destination;
        let definition = self.table(name, table)?.definition;
        let info = self.environment.sink(&definition, self.settings)?;
        refuse(&[
            (table.distribution.is_some(), "writing a table that is DISTRIBUTED into buckets"),
            (
                self.settings.batch && info.delivery == Delivery::ExactlyOnce,
                "exactly-once delivery in batch mode",
            ),
        ])?;
        if let Some(place) = on_conflict.filter(|_| info.accepts == Accepts::Inserts) {
            return Err(
                Error::invalid(format_args!("`{name}` takes only inserts, so no rows conflict")).at(place)
            );
        }
        let fixed = self.partition_values(&destination)?;
        let given = destination.given(query.columns.len())?;
        let value_for = |column: &Field| match given.iter().position(|name| name.value == column.name) {
            Some(index) if is_assignable(&query.columns[index].ty.kind, &column.ty.kind) => {
                self.assigned(query.column(index), &column.ty.kind)
            }
            Some(index) => {
                let (own, to) = (&query.columns[index], &column.ty.kind);
                let message = format!(
                    "the column `{}` of `{name}` is {to}, but the query's `{}` is {}",
                    column.name, own.name, own.ty.kind
                );
                Err(Error::invalid(message)
                    .with_help("columns are matched by position, and CAST converts one"))
            }
            None if fixed.contains_key(column.name.as_str()) => Ok(fixed[column.name.as_str()].clone()),
            None if column.ty.nullable => Ok(Expr::null(column.ty.kind.clone())),
            None => Err(Error::invalid(format_args!(
                "the column `{}` is NOT NULL, so it must be listed",
                column.name
            ))),
        };
        let mut outputs = definition.columns.iter().map(value_for).collect::<Result<Vec<_>>>()?;
        let mut metadata = Vec::new();
        for column in &table.columns {
            if let ColumnKind::Metadata { ty, key, is_virtual: false } = &column.kind {
                let key = key.as_ref().unwrap_or(&column.name.value);
                let taken = self
                    .find_metadata(&info.metadata, Field::new(key, ty.clone()), &definition, "write")
                    .at_name(&column.name)?;
                let value = value_for(&Field::new(&column.name.value, ty.clone()))?;
                outputs.push(value.cast(&taken.ty.kind, self.zone()).at_name(&column.name)?);
                metadata.push(taken);
            }
        }
        let names: Vec<_> =
            definition.columns.iter().chain(&metadata).map(|field| field.name.clone()).collect();
        let rows = query.calc(Vec::new(), outputs).named(names);
        let delivery = match (info.delivery, &info.accepts) {
            (Delivery::Converging, Accepts::Upserts { key })
                if !self.settings.batch && !rows.keeps_values_of(key) =>
            {
                Delivery::Best
            }
            (Delivery::Converging, _) => Delivery::AtLeastOnce,
            (asked, _) => asked,
        };
        self.deliver(
            rows,
            Sink { table: Some(definition), identity: info.identity, metadata, delivery },
            info.accepts,
        )
    }

    /// The value as a column of this type takes it. One that cannot be cut stays a STRING, and so stays a key.
    fn assigned(&self, value: Expr, to: &TypeKind) -> Result<Expr> {
        match (&value.ty.kind, to) {
            (TypeKind::Char(own) | TypeKind::VarChar(own), TypeKind::VarChar(room)) if own <= room => {
                value.cast(&without_lengths(to), self.zone())
            }
            _ => value.cast(to, self.zone()),
        }
    }

    fn partition_values<'d>(&self, destination: &Destination<'d>) -> Result<BTreeMap<&'d str, Expr>> {
        let (table, mut values) = (destination.table, BTreeMap::new());
        for (name, value) in destination.fixed {
            let is_key = table.partitioned_by.iter().any(|key| key.value == name.value);
            let ty = table.position(name).and_then(|index| table.columns[index].kind.written_type());
            let Some(ty) = ty.filter(|_| is_key && !values.contains_key(name.value.as_str())) else {
                let message = format!("`{}` is given twice, or is no column in PARTITIONED BY", name.value);
                return Err(Error::invalid(message)).at_name(name);
            };
            let cast = self.expr(value, &Scope::new(self.one_row()?, None))?.cast(&ty.kind, self.zone());
            let constant = cast.and_then(|cast| constant_value(&cast)).at(value)?;
            values.insert(name.value.as_str(), Expr::literal(constant, ty.kind.clone()));
        }
        Ok(values)
    }

    fn deliver(&self, rows: Arc<Rel>, sink: Sink, accepts: Accepts) -> Result<Arc<Rel>> {
        let mut materialize = None;
        let (form, exchange) = match (accepts, &sink.table) {
            (Accepts::Inserts, Some(table)) if rows.updating => {
                let message = format!(
                    "the query updates its results, but `{}` ({}) takes only inserts",
                    table.name,
                    table.connector()
                );
                return Err(Error::invalid(message)
                    .with_help("the results of a window are final, so they are inserts"));
            }
            (Accepts::Upserts { key }, _) if !rows.updating => (Accepts::Inserts, Some(key)),
            (_, _) if !rows.updating => (Accepts::Inserts, None),
            (Accepts::Upserts { key }, _) => {
                if !rows
                    .unique_key
                    .as_ref()
                    .is_some_and(|unique| unique.iter().all(|column| key.contains(column)))
                {
                    materialize = Some(StateName {
                        meaning: format!("rows of {}", sink.identity),
                        auxiliary: true,
                        ttl: self.settings.state_ttl,
                    });
                }
                (Accepts::Upserts { key: key.clone() }, Some(key))
            }
            (Accepts::Retractions { key }, _) if key.is_empty() => {
                let key = rows.unique_key.clone().unwrap_or_else(|| (0..rows.columns.len()).collect());
                (Accepts::Retractions { key }, None)
            }
            (Accepts::Retractions { key }, _) => (Accepts::Retractions { key: key.clone() }, Some(key)),
            (other, _) => (other, None),
        };
        let enforcement = self.settings.enforcement;
        // A SELECT shows a NULL wherever it is, unless it is asked to drop such rows.
        let shown = |column: &RelColumn| {
            Field::new(&column.name, column.ty.nullable_if(column.ty.nullable || !enforcement.drop_nulls))
        };
        let declared = match &sink.table {
            Some(table) => table.columns.clone(),
            None => rows.columns.iter().map(shown).collect(),
        };
        let changelog = Changelog { form, materialize, declared, enforcement };
        let mut columns = rows.columns.clone();
        columns.push(RelColumn::new("$kind", TypeKind::TinyInt.not_null()));
        let mut changelog =
            Rel { updating: false, ..Rel::new(Operator::Changelog(changelog), [rows], columns) };
        changelog.inputs[0].exchange = exchange;
        Ok(Arc::new(Rel::new(Operator::Sink(Box::new(sink)), [Arc::new(changelog)], Vec::new())))
    }
}
