import js from '@eslint/js';
import globals from 'globals';

const inBrowsers = ['client/src/**', 'client/playground/**', 'src/**', 'templates/**'];

export default [
  { ignores: ['target/', 'client/types/'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      'no-var': 'error',
      'prefer-const': ['error', { destructuring: 'all' }],
    },
  },
  { ignores: inBrowsers, languageOptions: { globals: globals.node } },
  // Browser tests hand functions to the page.
  {
    files: [...inBrowsers, 'tests/browser/**', 'tests/support/browser.js'],
    languageOptions: { globals: globals.browser },
  },
  // The oldest browsers that docs/client.md names know no later syntax.
  { files: ['client/src/**'], languageOptions: { ecmaVersion: 2022 } },
  { files: ['benches/**/bun.mjs'], languageOptions: { globals: { Bun: 'readonly' } } },
  {
    files: inBrowsers,
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: "Players' text must stay text: use textContent.",
        })),
      ],
    },
  },
];
