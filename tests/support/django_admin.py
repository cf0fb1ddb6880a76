"""Django's own admin, with 60 users. It prints its port, and then each request as a line.

Run with a database file, and the numbers of the requests before which all sessions are deleted.
"""

import sys
import threading
from itertools import count

import django
from django.conf import settings

PASSWORD = "correct horse & battery"
USERS = 60
urlpatterns = []


def main(database, *deletions):
    apps = ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
    processors = (
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
    )
    settings.configure(
        SECRET_KEY="only for tests",
        ALLOWED_HOSTS=["*"],
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        LOGGING_CONFIG=None,
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        INSTALLED_APPS=[f"django.contrib.{app}" for app in apps],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.common.CommonMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": processors},
            }
        ],
    )
    django.setup()
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.contrib.sessions.models import Session
    from django.contrib.staticfiles.handlers import StaticFilesHandler
    from django.core.management import call_command
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
    from django.core.wsgi import get_wsgi_application
    from django.urls import path

    urlpatterns.append(path("admin/", admin.site.urls))
    call_command("migrate", verbosity=0)
    User.objects.create_superuser("ann", password=PASSWORD)
    User.objects.bulk_create(User(username=f"user{n}") for n in range(1, USERS))
    site, numbers, turn = StaticFilesHandler(get_wsgi_application()), count(1), threading.Lock()

    def application(environ, start_response):
        with turn:
            print(environ["REQUEST_METHOD"], environ["PATH_INFO"], flush=True)
            if str(next(numbers)) in deletions:
                print("DELETED", Session.objects.all().delete()[0], flush=True)
            return site(environ, start_response)

    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(application)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
