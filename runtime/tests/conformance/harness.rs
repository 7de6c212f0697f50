//! Runs the cases.

use reducible::{Comm, Hosts, Job, Result};

pub type Case = fn(&Comm) -> Result<()>;

/// Declares the modules of the suite.
macro_rules! suite {
    ($($module:ident,)*) => {
        $(mod $module;)*

        /// `CASES` in the environment is a list with commas, and keeps the cases whose path holds an item.
        #[test]
        fn as_launched() {
            let wanted = std::env::var("CASES").unwrap_or_default();
            let mut cases = [$($module::CASES),*].concat();
            cases.retain(|(name, _)| wanted.split(',').any(|part| name.contains(part)));
            assert!(!cases.is_empty(), "no case is named like {wanted:?}");
            reducible::run(|world| {
                cases.iter().try_for_each(|(_, case)| case(world).and_then(|()| world.barrier()))
            })
            .unwrap();
        }
    };
}

/// Lists a module's cases, and makes a test of each.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        pub const CASES: &[(&str, $crate::harness::Case)] = &[$((concat!(module_path!(), "::", stringify!($case)), $case)),*];

        mod on_threads {$(
            #[test]
            fn $case() {
                $crate::harness::on_threads(super::$case);
            }
        )*}
    };
}

/// Runs a case on 1 to 17 ranks. Each count gets the default mode, and others in turn; with
/// `EVERY_MODE=1`, all of them.
pub fn on_threads(case: Case) {
    let every_mode = std::env::var_os("EVERY_MODE").is_some();
    for ranks in 1..=17 {
        let on = |hosts| Job::new().pretend_hosts(hosts);
        let modes: [(Job, &[usize]); _] = [
            (Job::new().synchronous_sends(), &[1, 2, 3, 6, 12]),
            (Job::new().shuffled(ranks as u64), &[2, 3, 7, 13]),
            (Job::new().as_if_on_own_cores(), &[3, 4, 5, 8, 11, 16]),
            (on(Hosts::Blocks(2)), &[2, 5]),
            (on(Hosts::Blocks(2)).as_if_on_own_cores(), &[3, 9]),
            (on(Hosts::RoundRobin(2)), &[4]),
            (on(Hosts::RoundRobin(3)), &[7]),
            (on(Hosts::Blocks(ranks)), &[3]),
        ];
        let chosen = modes.into_iter().filter(|(_, counts)| every_mode || counts.contains(&ranks));
        for job in chosen.map(|(job, _)| job).chain([Job::new()]) {
            if let Err(error) = job.threads(ranks, case) {
                panic!("on {ranks} ranks, in {job:?}: {error}");
            }
        }
    }
}
