fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut data = [1.0; 8];
        world.iallreduce(&mut data[..], reducible::Sum)?;
        Ok(())
    })
}
