//! Fills in what the options left open, from variables and the allocation, and places the images.

use super::Parser;
use super::table::{self, Action};
use crate::installation::{self, own_path};
use crate::job::{self, ArgumentSet, Binding, Job, MAX_IMAGES, Method};
use crate::placement::{self, Block, slurm};
use crate::{AGENT_OPTION, sys};

/// The first is also the one that images read.
const VERBOSE_VARIABLES: [&str; 3] = ["CAF_VERBOSE", "FOR_COARRAY_DEBUG_STARTUP", "FOR_COARRAY_MPI_VERBOSE"];
const PER_HOST_VARIABLE: &str = "I_MPI_PERHOST";
const PIN_VARIABLE: &str = "I_MPI_PIN";
const LIBRARIES_VARIABLE: &str = "LD_LIBRARY_PATH";
const HOST_OPTIONS: [&str; 3] = ["-hosts", "-f", "-machinefile"];
const ALLOCATION: &str = "the Slurm allocation";

/// What depends on who starts the job.
pub struct Defaults<'a> {
    /// Who that is, and why.
    pub mode: &'a str,
    /// A count for a lone program whose options give neither a count nor hosts, and its source.
    pub images: Option<(usize, &'a str)>,
    pub uses_allocation: bool,
    /// The argument that makes this executable an agent.
    pub agent_option: &'a str,
}

impl Defaults<'_> {
    pub const LAUNCHER: Self =
        Self { mode: "started by cafrun", images: None, uses_allocation: true, agent_option: AGENT_OPTION };

    /// Says why this process is the only image, if the user asks how jobs start.
    pub fn explain_lone_image(&self) {
        if is_verbose() {
            Job { explanation: vec![format!("mode: {}", self.mode)], ..Job::default() }.explain();
        }
    }
}

/// Reads a switch as Intel's tools spell it.
fn switch(name: &str) -> Option<bool> {
    let value = sys::setting(name)?.to_string_lossy().trim().to_lowercase();
    Some(!["0", "n", "no", "f", "false", "off", "disable"].contains(&&*value))
}

fn is_verbose() -> bool {
    VERBOSE_VARIABLES.into_iter().find_map(switch).unwrap_or(false)
}

impl Parser {
    pub(super) fn finish(mut self, defaults: &Defaults) -> Result<Job, String> {
        if let ([(set, _)], Some((images, source))) = (&mut self.sets[..], defaults.images)
            && set.images.is_none()
            && set.hosts.is_none()
            && self.hosts.is_none()
        {
            set.images = Some(images);
            self.sources.insert("-n", source.into());
        }
        self.apply_variables()?;
        self.choose_method(defaults)?;
        self.verbose |= is_verbose();
        if self.verbose {
            self.global.environment.push((VERBOSE_VARIABLES[0].into(), "1".into()));
        }
        self.place(defaults)?;
        self.prepare_inspection()?;
        if self.uses_mpi_library {
            self.put_mpi_library_first()?;
        }
        // Other hosts may have directories that this one lacks, so their agents check for themselves.
        for (path, line) in self.directories.iter().filter(|_| self.job.hosts.is_empty()) {
            sys::check_directory(path)
                .map_err(|error| format!("{line}: cannot enter {path:?}: {}", sys::reason(&error)))?;
        }
        if self.verbose {
            self.job.explanation = self.explanation(defaults);
        }
        Ok(self.job)
    }

    fn put_mpi_library_first(&mut self) -> Result<(), String> {
        let folder = installation::loadable(installation::prefix()?.join("lib/caf-mpi"), &[':', ';'])?;
        if !folder.is_dir() {
            return Err(format!("the MPI library is not installed in {folder:?}"));
        }
        for set in &mut self.job.sets {
            set.context.prepend(LIBRARIES_VARIABLE, folder.clone().into());
        }
        Ok(())
    }

    fn source(&self, options: &[&str]) -> Option<&str> {
        options.iter().find_map(|option| self.sources.get(*option)).map(String::as_str)
    }

    fn apply_variables(&mut self) -> Result<(), String> {
        if self.round_robin && self.per_host.replace(1).is_some() {
            return Err(format!("{} contradicts -ppn", self.sources["-rr"]));
        }
        // Intel's words for "every core" ask for the default.
        if sys::setting(PER_HOST_VARIABLE).is_some_and(|value| value != "all" && value != "allcores") {
            self.default_from(PER_HOST_VARIABLE, "-ppn", &["-ppn", "-rr"])?;
        }
        self.default_from("I_MPI_HYDRA_HOST_FILE", "-f", &HOST_OPTIONS)?;
        self.default_from("I_MPI_HYDRA_BOOTSTRAP", "--launcher", &["--launcher"])?;
        if switch(PIN_VARIABLE) == Some(false) && self.source(&["--bind-to"]).is_none() {
            self.job.binding = Binding::None;
            self.sources.insert("--bind-to", PIN_VARIABLE.into());
        }
        Ok(())
    }

    /// Gives the variable's value to `option`, unless one of `rivals` was given.
    fn default_from(&mut self, variable: &str, option: &'static str, rivals: &[&str]) -> Result<(), String> {
        let value = sys::setting(variable).filter(|_| self.source(rivals).is_none());
        if let (Some(value), Some(Action::Value(_, apply))) = (value, table::find(option).map(|entry| &entry.action)) {
            apply(self, &value).map_err(|problem| format!("{variable} {problem}"))?;
            self.sources.insert(option, variable.into());
        }
        Ok(())
    }

    /// Inside a Slurm allocation, srun and the allocation's nodes are the defaults.
    fn choose_method(&mut self, defaults: &Defaults) -> Result<(), String> {
        let allocated = slurm::is_in_allocation();
        if self.method.is_none() && allocated && self.job.launch.starter.is_none() {
            self.method = Some(Method::Slurm);
            self.sources.insert("--launcher", ALLOCATION.into());
        }
        self.job.launch.method = self.method.unwrap_or_default();
        if allocated && defaults.uses_allocation && self.hosts.is_none() && self.job.launch.method != Method::Fork {
            self.hosts = Some(slurm::allocation(self.per_host.is_none())?);
            self.sources.insert("-hosts", ALLOCATION.into());
        }
        Ok(())
    }

    /// Gives each set its count, and each rank its host.
    fn place(&mut self, defaults: &Defaults) -> Result<(), String> {
        let sets = &self.sets;
        let has_hosts = self.hosts.is_some() || sets.iter().any(|(set, _)| set.hosts.is_some());
        // Counting the cores reads several files, which the commonest command line can do without.
        let needs_cores = has_hosts || sets[0].0.images.is_none();
        let per_host = self.per_host.unwrap_or_else(|| if needs_cores { job::available_cpus() } else { 1 });
        let this_machine = [Block { host: job::UNNAMED_HOST.into(), slots: None }];
        let common = self.hosts.as_deref().unwrap_or(&this_machine);
        let default_count = match &sets[..] {
            [(set, _)] => placement::slot_count(set.hosts.as_deref().unwrap_or(common), per_host),
            _ => 1,
        };
        let total: usize = sets.iter().map(|(set, _)| set.images.unwrap_or(default_count)).sum();
        if total > MAX_IMAGES {
            let line = self.line.as_ref().map(|line| format!("{line}: ")).unwrap_or_default();
            return Err(format!("{line}the job has {total} images, and the limit is {MAX_IMAGES}"));
        }
        self.job.sets.extend(sets.iter().map(|(set, command)| ArgumentSet {
            images: set.images.unwrap_or(default_count),
            program: command[0].clone(),
            arguments: command.clone(),
            context: set.context.within(&self.global),
        }));
        if !has_hosts {
            return Ok(());
        }
        let mut common_slots = placement::slots(common, per_host).cycle();
        let mut names = Vec::new();
        for ((set, _), &ArgumentSet { images, .. }) in sets.iter().zip(&self.job.sets) {
            match &set.hosts {
                Some(own) => names.extend(placement::slots(own, per_host).cycle().take(images)),
                None => names.extend(common_slots.by_ref().take(images)),
            }
        }
        self.job.hosts = placement::gather(names);
        self.job.launch.agent = vec![own_path()?.into(), defaults.agent_option.into()];
        Ok(())
    }

    fn explanation(&self, defaults: &Defaults) -> Vec<String> {
        let job = &self.job;
        let choice = |what: &str, value: &dyn std::fmt::Display, options: &[&str]| match self.source(options) {
            Some(source) => format!("{what}: {value}, from {source}"),
            None => format!("{what}: {value}, by default"),
        };
        let host_options = [&HOST_OPTIONS[..], &["-host"]].concat();
        let mut lines = vec![
            format!("mode: {}", defaults.mode),
            choice("images", &job.images(), &[&["-n"], &host_options[..], &["-ppn", "-rr"]].concat()),
            choice("hosts", &job.hosts.len().max(1), &host_options),
        ];
        lines.extend(self.per_host.map(|count| choice("images per host", &count, &["-ppn", "-rr"])));
        if !job.hosts.is_empty() {
            lines.push(choice("launcher", &job.launch.method.name(), &["--launcher"]));
        }
        let binding =
            if job.binding == Binding::Share { "equal shares of the cores, if there are enough" } else { "none" };
        lines.push(choice("binding", &binding, &["--bind-to"]));
        if job.hosts.is_empty() {
            lines.push(format!("placement: all images on {}", job::UNNAMED_HOST));
        }
        for host in &job.hosts {
            let images: Vec<_> = host.ranks.iter().map(|rank| (rank + 1).to_string()).collect();
            lines.push(format!("placement: images {} on {}", images.join(" "), host.name));
        }
        lines
    }
}
