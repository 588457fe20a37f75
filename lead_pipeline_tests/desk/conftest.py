import pytest

from lead_pipeline_tests.desk.serving import Person, password_of, served_desk


@pytest.fixture
def desk_url(pipeline):
    with served_desk(pipeline) as url:
        yield url


@pytest.fixture
def stranger(desk_url):
    with Person(desk_url) as person:
        yield person


@pytest.fixture
def robin(pipeline, desk_url):
    with Person(desk_url) as person:
        person.sign_in(password_of(pipeline)).raise_for_status()
        yield person
