fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let handle = world.clone();
        std::thread::spawn(move || handle.barrier());
        Ok(())
    })
}
