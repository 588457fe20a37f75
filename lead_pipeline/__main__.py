from lead_pipeline.cli.main import main

main()
