use reducible::Max;

fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        // ANCHOR: overlap
        let residuals = vec![1.0 / (world.rank() + 1) as f64; 4];
        let pending = world.iallreduce(residuals, Max)?;

        let other_work: u64 = (1..=1000).sum();

        let worst = pending.wait()?;
        // ANCHOR_END: overlap
        assert_eq!((worst, other_work), (vec![1.0; 4], 500_500));
        Ok(())
    })
}
