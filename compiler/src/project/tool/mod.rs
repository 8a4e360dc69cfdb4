//! One query file, through every stage, to a tool.

mod assumptions;
mod chart;
mod outputs;
mod purpose;
mod signature;

use std::collections::BTreeSet;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tallygate_spec::{Assumptions, Column, Param, PgType, Roles, TableColumn, TableName, Tool};

use super::stack::with_large_stack;
use crate::diagnostic::{Code, Diagnostic, Refusal, Result, Severity};
use crate::enforce::{self, Approximation};
use crate::input::header::{Header, Waiver, Wish};
use crate::input::lock::Described;
use crate::input::policy::Catalog;
use crate::postgres::{Statement, sent_sql};
use crate::resolve;
use crate::rules;
use crate::source::{Source, Span};
use crate::syntax::parse;
pub use outputs::{Origin, Standing};
use purpose::Purposes;
use signature::{argument_mistakes, column_mistakes, params};

pub const LARGEST_FILE: usize = 128 * 1024;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_MAX_ROWS: u32 = 1000;

/// Why a file is no tool.
pub(crate) enum Rejection {
    Refused(Vec<Refusal>),
    /// It reads these tables, of which the policy does not say what is exact.
    Undecided(BTreeSet<TableName>),
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(vec![refusal])
    }
}

/// A file that has passed the checker, and lacks only its result's types.
#[derive(Clone, Debug)]
pub struct CheckedQuery {
    source: Source,
    /// Where the SQL begins.
    start: Span,
    /// With no column types, chart or hash yet.
    spec: Tool,
    chart: Option<(Wish, Span, Purposes)>,
    statement: Statement,
    examples: Vec<String>,
    waivers: Vec<Waiver>,
    origins: Vec<Origin>,
    approximations: Vec<Approximation>,
    /// With every constraint on its tables.
    assumptions: Assumptions,
    /// The definitions of the tables that it reads.
    tables: String,
}

/// A tool that may be built. Only the checker makes one.
#[derive(Clone, Debug)]
pub struct CheckedTool {
    query: CheckedQuery,
    sql: String,
}

impl CheckedQuery {
    /// How long an approximate answer is given again, since each fresh one would average the noise away.
    pub const DEFAULT_HOLD: Duration = Duration::from_secs(24 * 60 * 60);

    pub(crate) fn new(name: &str, source: &Source, catalog: &Catalog) -> Result<Self, Rejection> {
        if source.text.len() > LARGEST_FILE {
            let message = format!("this file is larger than {} KiB", LARGEST_FILE / 1024);
            return Err(Refusal::new(Code::TooLarge, Span::default(), message)
                .help("move long lists into a table, and inner steps into views")
                .into());
        }
        let tokens = parse::tokenize(&source.text)?;
        let header = Header::parse(&source.text, &tokens, catalog);
        let start = tokens.first().unwrap_or_default();
        match (header, parse::statement(tokens)) {
            (Ok(header), Ok(query)) => Self::checked(name, source, start, header, query, catalog),
            (header, query) => Err(Rejection::Refused(
                header
                    .err()
                    .into_iter()
                    .flatten()
                    .chain(query.err())
                    .collect(),
            )),
        }
    }

    fn checked(
        name: &str,
        source: &Source,
        start: Span,
        header: Header,
        query: crate::syntax::tree::Query,
        catalog: &Catalog,
    ) -> Result<Self, Rejection> {
        let resolved = resolve::resolve(query, &header, catalog)?;
        let plan = resolve::lower(&resolved, &header, catalog)?;
        let undecided = rules::undecided(&plan, &header, catalog);
        if !undecided.is_empty() {
            return Err(Rejection::Undecided(undecided));
        }
        let approved = rules::approve(&plan, &header, catalog)?;
        let labels = &resolved.labels;
        let guarded = enforce::guard(&approved, labels);

        let params = params(&header, approved.demands());
        let columns = outputs::columns(&approved, &guarded, labels, &header);
        let places: Vec<_> = plan
            .outputs
            .iter()
            .map(|output| output.span.or(start))
            .collect();
        let mut mistakes = column_mistakes(labels, &places, start, &header);
        mistakes.extend(argument_mistakes(&params, &header, catalog));
        let chart = header.chart.clone().and_then(|(wish, span)| {
            let wish = chart::resolve(wish, span, labels).map_err(|mistake| mistakes.push(mistake));
            Some((wish.ok()?, span, Purposes::of(&resolved.query)))
        });
        if !mistakes.is_empty() {
            return Err(Rejection::Refused(mistakes));
        }

        let origins = plan
            .outputs
            .iter()
            .map(|output| outputs::origin(&approved, output))
            .collect();
        let approximation = outputs::approximation_note(&approved, &guarded.approximations);
        let cache = header
            .cache
            .or(approximation.as_ref().map(|_| Self::DEFAULT_HOLD));
        let statement = Statement::new(&guarded, &params, catalog, start)?;
        let tables: Vec<_> = statement
            .reads
            .iter()
            .map(|(name, _)| catalog.tables[name].table)
            .collect();
        let assumptions = assumptions::all(approved.analysis(), &statement);
        let spec = Tool {
            name: name.to_owned(),
            description: assumptions::described(&header.description, &assumptions),
            params,
            columns,
            guards: guarded.guards,
            ranked: !resolved.query.order.is_empty() || resolved.query.is_limited(),
            approximation,
            timeout_ms: header.timeout.unwrap_or(DEFAULT_TIMEOUT).as_millis() as u64,
            max_rows: header.max_rows.unwrap_or(DEFAULT_MAX_ROWS),
            cache_ms: cache.map(|lifetime| lifetime.as_millis() as u64),
            roles: header.roles,
            chart: None,
            reads: statement.reads.clone(),
            reads_catalog: statement.draft.reads_catalog,
            sql_hash: String::new(),
        };
        Ok(Self {
            source: source.clone(),
            start,
            spec,
            chart,
            statement,
            examples: header.examples.into_iter().map(|(json, _)| json).collect(),
            waivers: header.waivers,
            origins,
            approximations: guarded.approximations,
            assumptions,
            tables: serde_json::to_string(&tables).expect("tables are plain data"),
        })
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// The tool as far as it is known without a database: with no column types, chart or hash.
    pub fn untyped_spec(&self) -> &Tool {
        &self.spec
    }

    /// The whole file.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// Those of its own file.
    pub fn waivers(&self) -> &[Waiver] {
        &self.waivers
    }

    pub fn tables_read(&self) -> impl Iterator<Item = &TableName> {
        self.spec.reads.iter().map(|(table, _)| table)
    }

    pub fn roles(&self) -> &Roles {
        &self.spec.roles
    }

    /// One for each output column.
    pub fn origins(&self) -> &[Origin] {
        &self.origins
    }

    pub fn approximations(&self) -> &[Approximation] {
        &self.approximations
    }

    /// A statement for the author alone, which no gateway holds. It binds what the tool's own does.
    /// Its one row has one `float8[]`, with two items for each of [`Self::approximations`]: by how
    /// many percent the bounds move that figure, taken over all its groups together, and by how many
    /// `rows_per_entity` then does. An item is NULL where the true figure is zero or cannot be told.
    pub fn effects_sql(&self) -> Option<&str> {
        self.statement.effects_sql.as_deref()
    }

    /// More than it needs: [`super::Project::assumptions`] leaves out constraints that make no difference.
    pub fn assumptions(&self) -> &Assumptions {
        &self.assumptions
    }

    /// The schemas that its role must be able to use, besides those of its tables.
    pub fn schemas_named(&self) -> &BTreeSet<String> {
        &self.statement.schemas
    }

    /// Whether both run the same SQL, and say the same to a model and to a reviewer.
    pub fn is_same_tool(&self, other: &Self) -> bool {
        let untyped = |query: &Self| {
            let mut spec = Tool {
                sql_hash: String::new(),
                chart: None,
                ..query.spec.clone()
            };
            spec.columns
                .iter_mut()
                .for_each(|column| column.ty.0.clear());
            let wish = query.chart.as_ref().map(|(wish, ..)| wish.clone());
            (spec, wish, query.typed_sql())
        };
        untyped(self) == untyped(other)
            && (&self.waivers, &self.origins) == (&other.waivers, &other.origins)
    }

    /// A statement from which to learn the types of the result.
    pub fn typed_sql(&self) -> String {
        self.statement.typed().to_owned()
    }

    /// `types` are those of `typed_sql`'s columns. It fails if they do not suit its `@chart`.
    pub fn finish(&self, types: &[PgType]) -> Result<CheckedTool, Box<Diagnostic>> {
        self.with_types(types)?.with_chart()
    }

    fn with_types(&self, types: &[PgType]) -> Result<CheckedTool, Box<Diagnostic>> {
        assert_eq!(
            types.len(),
            self.spec.columns.len(),
            "one type for each column"
        );
        let mut query = self.clone();
        query
            .spec
            .columns
            .iter_mut()
            .zip(types)
            .for_each(|(column, ty)| column.ty.clone_from(ty));
        let sql = with_large_stack(|| {
            query
                .statement
                .sql(&query.spec.columns, query.spec.max_rows)
        });
        let sql = sql.map_err(|refusal| refusal.in_file(&self.source))?;
        query.spec.sql_hash = hex::encode(Sha256::digest(sent_sql(&query.spec, &sql)));
        Ok(CheckedTool { query, sql })
    }

    /// The tool, if `described` was learnt from this very query and these very tables.
    pub(crate) fn finish_from(
        &self,
        described: &Described,
    ) -> Option<Result<CheckedTool, Box<Diagnostic>>> {
        let types: Vec<_> = described
            .columns
            .iter()
            .map(|column| column.ty.clone())
            .collect();
        let tool = (types.len() == self.spec.columns.len())
            .then(|| self.with_types(&types))?
            .ok()?;
        // Types from a stale lock say nothing about the chart.
        (tool.described() == *described).then(|| tool.with_chart())
    }

    pub fn database_error(&self, message: &str) -> Diagnostic {
        self.report(
            Code::Database,
            &format!("PostgreSQL refuses this query: {message}"),
            "correct the SQL as you would for psql. Where types do not match, add a cast",
        )
    }

    pub(crate) fn report(&self, code: Code, message: &str, help: &str) -> Diagnostic {
        Refusal::new(code, self.start, message)
            .help(help)
            .in_file(&self.source)
    }
}

impl CheckedTool {
    fn with_chart(mut self) -> Result<Self, Box<Diagnostic>> {
        let query = &mut self.query;
        if let Some((wish, span, purposes)) = &query.chart {
            let chart = chart::choose(wish, *span, &query.spec.columns, purposes);
            query.spec.chart = Some(chart.map_err(|mistake| mistake.in_file(&query.source))?);
        }
        Ok(self)
    }

    pub fn spec(&self) -> &Tool {
        &self.query.spec
    }

    /// The guarded statement.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// The same with the drift check, as a gateway sends it.
    pub fn sent_sql(&self) -> String {
        sent_sql(self.spec(), &self.sql)
    }

    /// Each `@example`, as JSON. A tool that needs no arguments is its own example.
    pub fn sample_calls(&self) -> Vec<&str> {
        match &self.query.examples[..] {
            [] if !self.spec().params.iter().any(Param::is_required) => vec!["{}"],
            examples => examples.iter().map(String::as_str).collect(),
        }
    }

    pub fn query(&self) -> &CheckedQuery {
        &self.query
    }

    /// Its file in `.sqlx`.
    pub fn cache_file(&self) -> String {
        format!("query-{}.json", self.spec().sql_hash)
    }

    pub fn warning(&self, code: Code, message: &str, help: &str) -> Diagnostic {
        let mut diagnostic = self.query.report(code, message, help);
        diagnostic.severity = Severity::Warning;
        diagnostic
    }

    pub(crate) fn described(&self) -> Described {
        let column = |column: &Column| TableColumn {
            name: column.name.clone(),
            ty: column.ty.clone(),
            not_null: false,
        };
        let columns: Vec<_> = self.spec().columns.iter().map(column).collect();
        let types: Vec<_> = columns.iter().map(|column| &*column.ty.0).collect();
        let digest = Sha256::digest([&*self.sql, &self.query.tables, &types.join(" ")].join("\0"));
        Described {
            fingerprint: hex::encode(&digest[..8]),
            columns,
        }
    }
}
