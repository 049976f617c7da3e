"""Listing, renaming and merging projects. Memories keep the id that they were stored with."""

from collections import Counter

from substrate import operations
from substrate.engine.call import Call
from substrate.engine.writing import Writer
from substrate.ledger.chain import Draft
from substrate.model import requests
from substrate.model.errors import SubstrateError
from substrate.model.fields import Request
from substrate.model.records import EVERYWHERE, Alias
from substrate.model.replies import ProjectList, ProjectView, Stored


@operations.PROJECTS.handler
def list_projects(call: Call, request: requests.Nothing) -> ProjectList:
    projects, counts = call.projects, Counter[str]()
    for project, memories in call.graph.rows("memories_by_project"):
        counts[projects.canonical(project)] += memories
    views = [
        ProjectView(
            id=project, name=projects.name(project) or project, keys=projects.keys(project), memories=counts[project]
        )
        for project in projects.all()
    ]
    return ProjectList(projects=sorted(views, key=lambda view: view.name), note=projects.namesake_hint())


@operations.RENAME_PROJECT.handler
def rename_project(call: Call, request: requests.RenameProject) -> Stored:
    project = call.projects.existing(request.project)
    if request.name == EVERYWHERE or call.projects.named(request.name) not in ([], [project]):
        raise SubstrateError(
            "INVALID_ARGUMENT", f"the name {request.name!r} is taken; choose another, or merge the two"
        )
    return _alias(call.writer, request, Alias(project=project, name=request.name))


@operations.MERGE_PROJECTS.handler
def merge_projects(call: Call, request: requests.MergeProjects) -> Stored:
    projects = call.projects
    project, into = projects.chosen(request.project), projects.existing(request.into)
    # The repository at hand can be joined to another before it holds a memory.
    if not (projects.is_new() and project == projects.chosen(None)):
        projects.existing(request.project)
    if project == into:
        remedy = projects.namesake_hint() or "`substrate project list` shows them"
        raise SubstrateError("INVALID_ARGUMENT", f"both name one project. {remedy}")
    return _alias(call.writer, request, Alias(project=project, into=into))


def _alias(writer: Writer, request: Request, alias: Alias) -> Stored:
    def compose(draft: Draft) -> Stored:
        draft.add(alias)
        return Stored(id=alias.into or alias.project)

    return writer.commit(request, Stored, compose)
