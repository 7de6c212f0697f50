fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut data = [0.0; 8];
        let mut escaped = None;
        world.scope(|scope| {
            escaped = Some(world.irecv(scope.lend_mut(&mut data), 0, 0)?);
            Ok(())
        })?;
        drop(escaped);
        Ok(())
    })
}
