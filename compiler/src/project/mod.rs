//! A project's `queries/` folder, and the two things that can be done with it.

mod build_script;
mod files;
mod stack;
pub mod tool;

pub use build_script::build;

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tallygate_spec::{Assumptions, Schema, Session, TableName};

use crate::diagnostic::{Code, Diagnostics, suggestion};
use crate::input::lock::Lock;
use crate::input::policy::{Catalog, Policy, Rules};
use crate::project::tool::{CheckedQuery, CheckedTool, Rejection};
use crate::rules::refuse_undecided;
use crate::source::Source;
use files::{about, list, named, read};
use stack::map_on_every_core;

#[derive(Debug)]
pub struct Project {
    root: PathBuf,
    policy: Policy,
    lock: Result<Lock, Diagnostics>,
    /// Each tool's name and its file, or why that cannot be one.
    files: Vec<Result<(String, Source), Diagnostics>>,
}

/// The files that pass, and the refusals of the others.
#[derive(Debug)]
pub struct Report {
    pub queries: Vec<CheckedQuery>,
    pub diagnostics: Diagnostics,
}

/// Everything that a gateway is built from.
#[derive(Debug)]
pub struct Compiled {
    pub tools: Vec<CheckedTool>,
    pub schema: Schema,
    pub session: Session,
}

impl Lock {
    pub fn new(schema: Schema, tools: &[CheckedTool]) -> Self {
        let described = |tool: &CheckedTool| (tool.spec().name.clone(), tool.described());
        Self::of(schema, tools.iter().map(described).collect())
    }
}

impl Project {
    pub const POLICY_PATH: &str = Policy::PATH;

    pub const FOLDER: &str = "queries";
    pub const CACHE: &str = ".sqlx";

    pub fn read(root: &Path) -> Result<Self, Diagnostics> {
        let policy = read(
            root,
            Policy::PATH,
            Code::File,
            "run this in a project's folder, or make one with `tallygate init DIR`. The file must be UTF-8",
        )?;
        let lock = read(
            root,
            Lock::PATH,
            Code::Unprepared,
            "run `tallygate prepare`",
        );
        let mut paths = Vec::new();
        list(root, Self::FOLDER, &mut paths)?;
        paths.sort();
        let queries = paths
            .iter()
            .map(|path| read(root, path, Code::File, "save it as UTF-8"));
        Self::assemble(root, policy, lock, queries.collect())
    }

    /// A project that is not on disk, and so has no `.sqlx`.
    pub fn from_sources(
        policy: &str,
        lock: Option<&str>,
        queries: impl IntoIterator<Item = Source>,
    ) -> Result<Self, Diagnostics> {
        let missing = || {
            about(
                Lock::PATH,
                Code::Unprepared,
                "there is no schema.lock".to_owned(),
                "run `tallygate prepare`",
            )
        };
        let lock = lock
            .map(|text| Source::new(Lock::PATH, text))
            .ok_or_else(missing);
        Self::assemble(
            Path::new(""),
            Source::new(Policy::PATH, policy),
            lock,
            queries.into_iter().map(Ok).collect(),
        )
    }

    fn assemble(
        root: &Path,
        policy: Source,
        lock: Result<Source, Diagnostics>,
        queries: Vec<Result<Source, Diagnostics>>,
    ) -> Result<Self, Diagnostics> {
        let mut taken = HashSet::new();
        Ok(Self {
            root: root.to_owned(),
            policy: Policy::parse(policy)?,
            lock: lock.and_then(|source| {
                Lock::parse(&source.text).map_err(|refusal| refusal.in_file(&source).into())
            }),
            files: queries
                .into_iter()
                .map(|source| named(source?, &mut taken))
                .collect(),
        })
    }

    /// Leaves only the file of the tool `name`.
    pub fn only(mut self, name: &str) -> Result<Self, Diagnostics> {
        let stem = |path: &str| {
            Path::new(path)
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let own_name = |file: &Result<(String, Source), Diagnostics>| {
            file.as_ref()
                .map_or_else(|refusal| stem(&refusal[0].file), |(name, _)| name.clone())
        };
        let names: Vec<_> = self.files.iter().map(own_name).collect();
        self.files.retain(|file| own_name(file) == stem(name));
        if self.files.is_empty() {
            let help = suggestion(&stem(name), names.iter().map(String::as_str));
            return Err(about(
                Self::FOLDER,
                Code::File,
                format!("there is no tool `{name}`"),
                &help,
            ));
        }
        Ok(self)
    }

    /// The same policy and lock, over other files.
    pub fn with_sources(mut self, queries: impl IntoIterator<Item = Source>) -> Self {
        let mut taken = HashSet::new();
        self.files = queries
            .into_iter()
            .map(|source| named(source, &mut taken))
            .collect();
        self
    }

    /// The committed lock, if it can be read.
    pub fn lock(&self) -> Option<&Lock> {
        self.lock.as_ref().ok()
    }

    pub fn session(&self, schema: &Schema) -> Session {
        Session {
            time_zone: self.policy.zone_name().to_owned(),
            text_search: schema.text_search.clone(),
            extension_schemas: schema.extension_schemas.iter().cloned().collect(),
            policy_path: self.policy.search_path.clone(),
            // A row policy may call functions too.
            runs_bodies: !schema.bodies.is_empty() || self.policy.means_row_security(),
        }
    }

    /// The names of its files, whether or not they pass.
    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flatten().map(|(name, _)| name.as_str())
    }

    /// The policy, over the committed lock's tables.
    pub fn rules(&self) -> Result<Rules, Diagnostics> {
        let lock = self.lock.as_ref().map_err(Diagnostics::clone)?;
        Ok(Catalog::new(&self.policy, lock.schema(), Code::Unprepared)?.rules())
    }

    /// Where unqualified names are looked for.
    pub fn search_path(&self) -> &[String] {
        &self.policy.search_path
    }

    /// The functions that waivers name, each with its schema if that is given.
    pub fn waived_functions(&self) -> Vec<(Option<String>, String)> {
        self.files
            .iter()
            .flatten()
            .flat_map(|(_, source)| crate::input::header::waived_functions(&source.text))
            .collect()
    }

    /// The database's `relations`, without those that share rows with a denied table. `inheritance`
    /// holds each parent with a partition or a child.
    pub fn undenied(
        &self,
        relations: &[TableName],
        inheritance: &[(TableName, TableName)],
    ) -> Result<Vec<TableName>, Diagnostics> {
        self.policy.undenied(relations, inheritance)
    }

    /// For [`Schema::deny`].
    pub fn deny(&self) -> BTreeSet<String> {
        self.policy.deny()
    }

    /// The project as the first release read it, when every figure was exact. It is for comparing.
    pub fn with_undecided_as_exact(mut self) -> Self {
        self.policy.take_undecided_as_exact();
        self
    }

    /// Which of the database's [undenied](Self::undenied) `relations` the policy lists.
    pub fn listed(&self, relations: &[TableName]) -> Result<Vec<TableName>, Diagnostics> {
        let listings = self
            .policy
            .list(&relations.iter().collect::<Vec<_>>(), Code::Policy)?;
        Ok(listings
            .iter()
            .map(|listing| listing.table.clone())
            .collect())
    }

    /// Checks every file against `schema`.
    pub fn check(&self, schema: &Schema) -> Report {
        match Catalog::new(&self.policy, schema, Code::Unprepared) {
            Ok(catalog) => self.check_files(&catalog),
            Err(diagnostics) => Report {
                queries: Vec::new(),
                diagnostics,
            },
        }
    }

    fn check_files(&self, catalog: &Catalog) -> Report {
        let check = |file: &Result<(String, Source), Diagnostics>| match file {
            Ok((name, source)) => match CheckedQuery::new(name, source, catalog) {
                Ok(query) => Ok(Ok(query)),
                Err(Rejection::Undecided(tables)) => Ok(Err(tables)),
                Err(Rejection::Refused(refusals)) => Err(refusals
                    .into_iter()
                    .map(|refusal| refusal.in_file(source))
                    .collect()),
            },
            Err(diagnostics) => Err(diagnostics.clone()),
        };
        let outcomes = map_on_every_core(&self.files, check);
        let (mut queries, mut refusals, mut undecided) = (Vec::new(), Vec::new(), BTreeSet::new());
        for outcome in outcomes {
            match outcome {
                Ok(Ok(query)) => queries.push(query),
                Ok(Err(tables)) => undecided.extend(tables),
                Err(diagnostics) => refusals.extend::<Diagnostics>(diagnostics),
            }
        }
        if !undecided.is_empty() {
            refusals.insert(
                0,
                refuse_undecided(&undecided, catalog).in_file(&self.policy.source),
            );
        }
        Report {
            queries,
            diagnostics: refusals.into_iter().collect(),
        }
    }

    /// What each of the tools that this project [compiled](Self::compile) to takes for granted.
    pub fn assumptions(&self, compiled: &Compiled) -> Result<Vec<Assumptions>, Diagnostics> {
        let catalog = Catalog::new(&self.policy, &compiled.schema, Code::Unprepared)?;
        let fewest = |tool: &CheckedTool| tool.query().fewest_assumptions(&catalog);
        Ok(map_on_every_core(&compiled.tools, fewest))
    }

    /// The offline check against the committed lock and `.sqlx`.
    pub fn compile(&self) -> Result<Compiled, Diagnostics> {
        self.compile_with(|tool| self.is_cached(tool))
    }

    /// The same, and neither may hold anything that the files no longer do.
    pub fn compile_exactly(&self) -> Result<Compiled, Diagnostics> {
        let compiled = self.compile()?;
        let wanted: HashSet<_> = compiled.tools.iter().map(CheckedTool::cache_file).collect();
        let cached = fs::read_dir(self.root.join(Self::CACHE))
            .into_iter()
            .flatten()
            .flatten();
        let mut names = cached.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let stale = match names.find(|name| name.starts_with("query-") && !wanted.contains(name)) {
            Some(orphan) => format!("{}/{orphan}", Self::CACHE),
            None if self.lock() != Some(&Lock::new(compiled.schema.clone(), &compiled.tools)) => {
                Lock::PATH.to_owned()
            }
            None => return Ok(compiled),
        };
        Err(about(
            &stale,
            Code::Unprepared,
            format!("{stale} holds what the files no longer do"),
            "run `tallygate prepare`",
        ))
    }

    /// The same, without a look at `.sqlx`.
    pub fn compile_uncached(&self) -> Result<Compiled, Diagnostics> {
        self.compile_with(|_| true)
    }

    fn compile_with(
        &self,
        is_cached: impl Fn(&CheckedTool) -> bool,
    ) -> Result<Compiled, Diagnostics> {
        let lock = self.lock.as_ref().map_err(Diagnostics::clone)?;
        self.policy.check_deny(lock.schema())?;
        let catalog = Catalog::new(&self.policy, lock.schema(), Code::Unprepared)?;
        let Report {
            queries,
            diagnostics,
        } = self.check_files(&catalog);
        // Its help says to run `prepare`, which would only fail until then.
        if diagnostics
            .iter()
            .any(|diagnostic| diagnostic.code == Code::Undecided)
        {
            return Err(diagnostics);
        }
        let (mut tools, mut unfinished) = (Vec::new(), Vec::new());
        for query in queries {
            let described = lock.described(query.name());
            let why = match described.map(|described| query.finish_from(described)) {
                Some(Some(Ok(tool))) if is_cached(&tool) => {
                    tools.push(tool);
                    continue;
                }
                Some(Some(Err(mistake))) => {
                    unfinished.push(*mistake);
                    continue;
                }
                Some(Some(_)) => "its file in .sqlx is missing or damaged",
                Some(None) => {
                    "it, the policy or its tables have changed since schema.lock was written"
                }
                None => "schema.lock does not have it yet",
            };
            unfinished.push(query.report(
                Code::Unprepared,
                &format!("`{}` is not prepared: {why}", query.name()),
                "run `tallygate prepare`, and commit schema.lock and .sqlx",
            ));
        }
        if !diagnostics.is_empty() || !unfinished.is_empty() {
            return Err(diagnostics.into_iter().chain(unfinished).collect());
        }
        let mut schema = lock.schema().clone();
        schema
            .tables
            .retain(|table| catalog.tables.contains_key(&table.name));
        Ok(Compiled {
            tools,
            session: self.session(&schema),
            schema,
        })
    }

    fn is_cached(&self, tool: &CheckedTool) -> bool {
        #[derive(Deserialize)]
        struct Cached {
            query: String,
        }
        let text = fs::read(self.root.join(Self::CACHE).join(tool.cache_file()));
        text.ok()
            .and_then(|text| serde_json::from_slice::<Cached>(&text).ok())
            .is_some_and(|cached| cached.query == tool.sent_sql())
    }
}
